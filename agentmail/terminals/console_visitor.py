"""The process that enters an agent's console for the mailman: a JSON request a line in, an answer a line out.

The mailman cannot go itself. It would lose its own console, serve one agent at a time, hang while the person
selects text, and be killed with the window.
"""

import json
import os
import sys

from agentmail.errors import explain
from agentmail.system import streams, windows_console, windows_processes
from agentmail.terminals import console_screen
from agentmail.terminals.pane import Screen, Unreachable

assert sys.platform == "win32"


def _look() -> Screen:
    view = windows_console.view()
    others = [member for member in windows_console.members() if member.pid != os.getpid()]
    readers = [member.program for member in others if windows_processes.reads_console(member.pid)]
    command = console_screen.foreground(readers, console_screen.row(view.cells[view.cursor_y], styled=False))
    return Screen(
        rows=[console_screen.row(cells) for cells in view.cells],
        cursor_x=view.cursor_x,
        cursor_y=view.cursor_y,
        cursor_visible=view.cursor_visible,
        width=len(view.cells[0]),
        in_mode=view.held,
        full_screen=command not in console_screen.SHELLS and not windows_console.reads_lines(),
        command=command,
        title=view.title,
    )


def _input_state(screen: Screen) -> object:
    return screen.command, screen.in_mode, screen.cursor_x, screen.cursor_y, screen.rows[screen.cursor_y]


def _feed(keys: str, judged: Screen | None) -> None:
    """Not every console program can tell a paste from keys, so look again at the last instant."""
    if judged is None or _input_state(_look()) != _input_state(judged):
        raise Unreachable("its screen changed at the last moment")
    if windows_console.has_unread_keys():
        raise Unreachable("keys that were typed earlier are still waiting in its console")
    windows_console.feed(keys)


def serve() -> int:
    seen: Screen | None = None
    requests = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    for pid, action, line in map(json.loads, requests):
        answer: dict[str, object] = {}
        try:
            windows_console.attach(pid)
            if action == "look":
                answer["screen"] = seen = _look()
            elif action == "paste":
                _feed(f"\x1b[200~{line}\x1b[201~" if windows_console.reads_escapes() else line, seen)
            elif action == "enter":
                _feed("\r", seen)
            elif action == "title":
                windows_console.set_title(line)
            else:
                windows_console.show(f"\r\n{line}\r\n")
        except (OSError, Unreachable) as error:
            answer["error"] = explain(error)
        finally:
            windows_console.leave()
        streams.write(sys.stdout, json.dumps(answer).encode() + b"\n")
    return 0

"""The process that enters an agent's console for the mailman: a JSON request a line in, an answer a line out.

The mailman cannot go itself. It would lose its own console, serve one agent at a time, hang while the person
selects text, and be killed with the window.
"""

import json
import os
import sys
import time

from agentmail.errors import explain
from agentmail.system import processes, streams, windows_console, windows_processes
from agentmail.system.tty import Job
from agentmail.terminals.base import Screen, Unreachable
from agentmail.terminals.programs import SHELLS
from agentmail.terminals.windows import console_screen

assert sys.platform == "win32"

_AFTER_KEYS = 0.3  # an agent CLI takes an Enter that follows keys any sooner for a line break in a paste


def _arguments(member: windows_processes.WindowsProcess) -> tuple[str, ...]:
    """A shell that has the keyboard counts as interactive, whatever it was started with."""
    return (member.program,) if member.program in SHELLS else tuple(processes.arguments(member.pid) or [member.program])


def _look() -> Screen:
    view = windows_console.view()
    others = [member for member in windows_console.members() if member.pid != os.getpid()]
    readers = [member for member in others if windows_processes.reads_console(member.pid)]
    cursor_row = console_screen.row(view.cells[view.cursor_y], styled=False)
    front = readers[console_screen.foreground([reader.program for reader in readers], cursor_row)]
    if not front:
        raise Unreachable("no program reads its console")
    command, by_line = front[-1].program, windows_console.reads_lines()
    job = Job(tuple(map(_arguments, front)), age=front[0].age(), by_line=by_line, echo=windows_console.echoes())
    shells = [reader for reader in readers[: readers.index(front[0])] if reader.program in SHELLS]
    described = filter(None, (processes.describe(each.pid) for each in front))
    job = job._replace(
        above=tuple(map(_arguments, shells)), processes=tuple((each.pid, each.started) for each in described)
    )
    return Screen(
        rows=[console_screen.row(cells) for cells in view.cells],
        cursor_x=view.cursor_x,
        cursor_y=view.cursor_y,
        cursor_visible=view.cursor_visible,
        width=len(view.cells[0]),
        in_mode=view.held,
        full_screen=command not in SHELLS and not by_line,
        command=command,
        title=view.title,
        job=job,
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


def _paste(line: str, judged: Screen | None) -> None:
    if windows_console.reads_escapes():
        _feed(f"\x1b[200~{line}\x1b[201~", judged)
    else:
        _feed(line, judged)
        time.sleep(0 if windows_console.reads_lines() else _AFTER_KEYS)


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
                _paste(line, seen)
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

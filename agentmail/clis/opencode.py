"""OpenCode. Its plugin has one part in its server and one in its terminal."""

import os
from typing import TYPE_CHECKING

from agentmail.clis import plugins, tools
from agentmail.clis.base import Launch, Signs, Waker
from agentmail.clis.plugins import PluginAdapter
from agentmail.clis.tools import Tools
from agentmail.system import user_folders

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row

_SERVERS = frozenset({"serve", "web", "acp"})
_HINTS = ("Ask anything…", "Ask anything...")
_TERMINAL_PART = "agentmail-tui.js"


class OpenCode(PluginAdapter):
    name = "opencode"
    title = "OpenCode"
    oldest = "1.17.11"
    signs = Signs("OPENCODE_PID", one_off_words=("run",))
    launch = Launch(
        prompt=("--prompt",),
        resume=("-s", "{}"),
        passing="-s --session -c --continue --fork",
        switches="-c --continue --fork --auto --pure --mini --mdns --print-logs",
        lists="--cors",
        unattended=" ".join(_SERVERS),
        no_conversation="launch-",
    )
    tools = Tools(("edit", "write", "apply_patch"), ("filePath",), "patchText", "bash", "workdir", question="question")
    limits = PluginAdapter.limits._replace(output_room=28_000)
    waker = Waker(lambda arguments, _: _SERVERS.isdisjoint(arguments))

    def find_input(self, rows: "list[Row]", screen: "Screen") -> "Input | None":
        """Its input has a bar down its left side: a blank row, the text, a blank row, and the agent's name."""
        from agentmail.clis import profile

        left = rows[screen.cursor_y].text.find("┃")
        if left < 0 or screen.cursor_x < left + 3 or not screen.cursor_visible:
            return None
        top = end = screen.cursor_y
        while top and rows[top - 1].text[left : left + 1] == "┃":
            top -= 1
        while end < len(rows) and rows[end].text[left : left + 1] == "┃":
            end += 1
        if end == len(rows) or rows[end].text[left : left + 1] != "╹" or not top < screen.cursor_y < end - 2:
            return None
        right = len(rows[end].text[left:].split()[0]) + left  # a sidebar may follow
        right = right if right > left + 1 else screen.width
        *lines, _, label = (row.text[left + 3 : right].rstrip() for row in rows[top + 1 : end])
        is_hint = lines[0].startswith(_HINTS) and (lines[0].endswith('"') or len(lines) > 1)
        empty = (screen.cursor_y, screen.cursor_x) == (top + 1, left + 3) and (lines == [""] or is_hint)
        found = profile.Input(top, "" if empty else "\n".join(lines), empty)
        footer = " ".join(row.text for row in rows[end + 1 :])
        if label.startswith("Shell") or "exit shell mode" in footer:
            return found._replace(obstacle=profile.DIALOG)
        if "interrupt" in footer or "■" in footer or "⬝" in footer:
            return found._replace(obstacle=profile.BUSY)
        return found

    def find_failure(self, rows: list[str]) -> str:
        """It tries again for minutes, and says so under its input."""
        from agentmail.clis import profile

        end = max((y for y, row in enumerate(rows) if row.lstrip().startswith("╹")), default=len(rows))
        return profile.api_error(" ".join(rows[end + 1 :]), r".*\[retrying\b.*attempt")

    def home(self) -> str:
        return user_folders.config(program="opencode")

    def config(self, installation: "Installation") -> "list[ConfigFile]":
        """The plugin adds the MCP server and the permissions as OpenCode starts, so opencode.json is left alone."""
        from agentmail.clis.config import MAIL_COMMANDS, Items, SharedFile

        folder = os.path.join(installation.project, ".opencode") if installation.project else self.home()
        server = {"type": "local", "command": installation.server_command(), "timeout": 600_000}
        setup = {"mcp": server, "mail_commands": MAIL_COMMANDS, "plain_mail": tools.plain_mail_pattern()}
        return [
            self.plugin(os.path.join(folder, "plugins"), installation, **setup),
            plugins.script(os.path.join(folder, _TERMINAL_PART), "opencode_tui"),
            SharedFile(os.path.join(folder, "tui.jsonc"), [Items(("plugin",), [f"./{_TERMINAL_PART}"])]),
            installation.skill_in(folder),
        ]


ADAPTER = OpenCode()

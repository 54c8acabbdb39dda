"""Pi."""

import os
import re
from typing import TYPE_CHECKING

from agentmail.clis.base import Launch, Signs
from agentmail.clis.events import Fields, table_field, text_field
from agentmail.clis.plugins import PluginAdapter
from agentmail.clis.tools import ToolCall, Tools
from agentmail.system import typed

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row


class Pi(PluginAdapter):
    name = "pi"
    title = "Pi"
    oldest = "1.3.0"
    signs = Signs("PI_CODING_AGENT", ("/pi-coding-agent/",), conversation_variables=("PI_SESSION_ID",))
    launch = Launch(
        prompt=("--",),
        resume=("--session", "{}"),
        passing="--session --session-id --fork -c --continue -r --resume",
        switches="-c --continue -r --resume -a --approve --offline --verbose",
        lists="-xt",
        unattended="rpc",
    )
    tools = Tools(("edit", "write"), paths=("path",), shell="bash")
    limits = PluginAdapter.limits._replace(output_room=28_000)

    def is_one_off(self, pid: int, arguments: list[str]) -> bool:
        """Its title hides its arguments, so its plugin tells what `--print` and `--mode` have made of it."""
        return os.environ.get("AGENTMAIL_PI_MODE") in ("print", "json")

    def arguments(self, pid: int) -> list[str]:
        return [self.name, *(typed.decode(list[str], os.environ.get("AGENTMAIL_PI_ARGUMENTS", "").encode()) or [])]

    def tool_call(self, fields: Fields) -> ToolCall | None:
        given = table_field(fields, "tool_input")
        return super().tool_call(fields | {"tool_input": given | {"path": text_field(given, "path").removeprefix("@")}})

    def find_input(self, rows: "list[Row]", screen: "Screen") -> "Input | None":
        """Its input stands between two rules, with no prompt. The upper rule has a spinner while it works."""
        from agentmail.clis import profile

        rules = [y for y, row in enumerate(rows) if row.text.startswith("──")]
        if len(rules) < 2 or not rules[-2] < screen.cursor_y < rules[-1]:
            return None
        top, end = rules[-2] + 1, rules[-1]
        has_its_footer = any(re.search(r"[%?]/[\d.]+[kM]", row.text) for row in rows[end:])
        if not (has_its_footer or screen.title.startswith("π")):
            return None
        empty = end == top + 1 and screen.cursor_x == 0 and not rows[top].text
        found = profile.Input(top, "\n".join(row.text for row in rows[top:end]), empty)
        if re.match("── [⠁-⣿]", rows[top - 1].text):
            return found._replace(obstacle=profile.BUSY)
        # Its dialogs stand between the same rules, and name the key that closes them.
        if re.search(r"(?i)\besc(ape)?\b.* cancel", found.text):
            return found._replace(obstacle=profile.DIALOG)
        return found

    def find_failure(self, rows: list[str]) -> str:
        from agentmail.clis import profile

        status = next((row for row in reversed(rows) if re.match("── [⠁-⣿]", row)), "")
        return profile.api_error(status, "── . Retrying")

    def home(self) -> str:
        return os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or os.path.join("~", ".pi", "agent"))

    def config(self, installation: "Installation") -> "list[ConfigFile]":
        from agentmail.clis.config import SharedFile, Table

        folder = os.path.join(installation.project, ".pi") if installation.project else self.home()
        server = installation.server() | {"exposure": "direct", "timeout": 600}
        return [
            self.plugin(os.path.join(folder, "extensions"), installation),
            SharedFile(os.path.join(folder, "mcp.json"), [Table(("mcpServers", "agentmail"), server)]),
            installation.skill_in(folder),
        ]


ADAPTER = Pi()

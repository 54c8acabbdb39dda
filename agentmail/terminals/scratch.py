"""A terminal of the demo's own, which nobody sees and which is removed afterwards."""

import os
import shutil
from pathlib import Path

from agentmail.system import process


class ScratchServer:
    """Builds the commands for a tmux server whose socket is in a temporary folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._started = False

    @staticmethod
    def is_available() -> bool:
        return not process.HAS_CONSOLES and shutil.which("tmux") is not None

    def isolate(self, environment: dict[str, str]) -> dict[str, str]:
        """Return the environment with no way in it to the user's own terminals."""
        kept = {name: value for name, value in environment.items() if not name.startswith("TMUX")}
        return kept | {"TMUX_TMPDIR": str(self._folder), "LOCALAPPDATA": str(self._folder)}

    def open_window(self, name: str, command: list[str]) -> list[str]:
        opener = "new-window" if self._started else "new-session"
        self._started = True
        return self._command(opener, "-d", "-n", name, "-c", str(self._folder), *command)

    def stop(self) -> list[str]:
        return self._command("kill-server")

    def _command(self, *arguments: str) -> list[str]:
        # The name is short because a socket's whole path is limited to about 100 bytes.
        return ["tmux", "-S", str(self._folder / "s"), "-f", os.devnull, *arguments]

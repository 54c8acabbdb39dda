"""The backend of a made-up terminal. A server is a folder, and each pane is a file in it that holds its screen."""

from pathlib import Path

from agentmail.terminals.base import Address, Gone, Pane, Screen, Server, Terminal


class Slate(Terminal):
    kind = "slate"
    variables = ("SLATE",)

    @classmethod
    def detect(cls, environment):
        path = environment.get("SLATE")
        return Address(Server(cls.kind, str(Path(path).parent)), "1", Path(path).name) if path else None

    def panes(self):
        folder = Path(self.server.path)
        if not (self.server.path and folder.is_dir()):
            raise Gone("there is no such slate")
        return [Pane(Address(self.server, "1", file.name), window=file.name) for file in sorted(folder.iterdir())]

    def _file(self, pane):
        file = Path(self.server.path, pane.id)
        if not file.exists():
            raise Gone("its pane has been wiped")
        return file

    def look(self, pane):
        rows = self._file(pane).read_text().split("\n")
        return Screen(rows, len(rows[-1]), len(rows) - 1, True, 200, False, False, "", "")

    def paste(self, pane, line):
        with self._file(pane).open("a") as screen:
            screen.write(line)

    def press_enter(self, pane):
        """Start a new row with the prompt of the last."""
        self.paste(pane, f"\n{self.look(pane).rows[-1].split()[0]} ")

    def notice(self, pane, screen, line):
        file = self._file(pane)
        file.write_text(f"{line}\n{file.read_text()}")


BACKEND = Slate

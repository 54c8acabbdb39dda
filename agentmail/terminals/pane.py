"""What every kind of terminal offers."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

from agentmail.errors import AgentmailError

if TYPE_CHECKING:
    from agentmail.system.tty import Job


class Unreachable(AgentmailError):
    """The terminal did not answer, so nothing is known of its panes."""


class Gone(Unreachable):
    """The terminal is known to have ended, and its panes with it."""


class Server(NamedTuple):
    kind: str
    path: str


class Address(NamedTuple):
    server: Server
    instance: str
    """Tells a restarted server from the one before it, whose pane ids it uses again."""
    id: str


class Pane(NamedTuple):
    address: Address
    name: str
    """The name bound to the pane, else its window's."""
    bound: bool
    window: str
    sessions: frozenset[str]
    folder: str
    command: str = ""
    automatic: bool = False
    """Whether the window only goes by what runs in it, and nobody named it."""
    leased: bool = False
    """Whether the name is that of an agent CLI which runs here, and ends with it."""


class Screen(NamedTuple):
    rows: list[str]
    """With their colours, as SGR sequences."""
    cursor_x: int
    cursor_y: int
    cursor_visible: bool
    width: int
    in_mode: bool
    """Copy mode, or another that takes the keys from the program."""
    full_screen: bool
    command: str
    title: str
    tty: str = ""
    job: "Job | None" = None
    """What runs behind the screen, where the system tells."""


class Terminal(Protocol):
    def panes(self) -> list[Pane]: ...

    def bind(self, pane: Address, name: str) -> None: ...

    def look(self, pane: Address) -> Screen: ...

    def paste(self, pane: Address, line: str) -> None: ...

    def press_enter(self, pane: Address) -> None: ...

    def notice(self, pane: Address, screen: Screen, line: str) -> None:
        """Show a line to the person, and give the program no input."""

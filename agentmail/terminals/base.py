"""What a terminal's backend has to offer."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from agentmail.errors import AgentmailError

if TYPE_CHECKING:
    from agentmail.system.tty import Job


class Unreachable(AgentmailError):
    """The terminal did not answer, so nothing is known of its panes."""


class Gone(Unreachable):
    """The terminal is known to have ended, and its panes with it."""


class Occupied(Unreachable):
    """The pane can take no keys just now. The text says why."""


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
    name: str = ""
    """The name bound to the pane, else its window's."""
    bound: bool = False
    window: str = ""
    groups: frozenset[str] = frozenset()
    """Panes that share a group can write to each other by their windows' names."""
    folder: str = ""
    command: str = ""
    automatic: bool = False
    """Whether the window only goes by what runs in it, and nobody named it."""
    tty: str = ""
    fault: str = ""
    """Why nothing can be typed to it."""
    has_session: bool = False
    """Whether the name is that of a session which runs here. The registry sets this, and no backend does."""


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
    is_for_an_agent: bool = False
    """Whether the pane was opened to run an agent, as by `agentmail run`."""


class Terminal(ABC):
    """One server of one kind of terminal. Each method raises Unreachable if the server does not answer."""

    kind: ClassVar[str]
    variables: ClassVar[tuple[str, ...]] = ()
    """The variables that tell a process its pane. With none, a process is always in the pane of its parent."""
    lists_from_files: ClassVar[bool] = False
    """Whether `panes` asks no process, and so cannot keep a command waiting."""
    starts_a_mailman: ClassVar[bool] = False
    """Whether opening a pane does, so that its agent counts on one without having hooks."""

    def __init__(self, server: Server) -> None:
        self.server = server

    @classmethod
    @abstractmethod
    def detect(cls, environment: Mapping[str, str]) -> Address | None:
        """Return the pane that this environment names."""

    @classmethod
    def own_address(cls) -> Address | None:
        return cls.detect(os.environ)

    @classmethod
    def own_server(cls) -> Server:
        """Return the server that this process runs under. An empty path stands for the user's default one."""
        address = cls.own_address()
        return address.server if address else Server(cls.kind, "")

    @abstractmethod
    def panes(self) -> list[Pane]:
        """List the panes whose program runs. Raise Gone if there is no such server."""

    def outlives_its_socket(self, pane: Address) -> bool:
        """Tell whether the pane's server still runs, although `panes` has raised Gone."""
        return False

    def label(self, pane: Address, name: str) -> None:  # noqa: B027
        """Keep a copy of the pane's bound name, if the terminal can. It then outlasts the store."""

    @abstractmethod
    def look(self, pane: Address) -> Screen: ...

    def holding_keys(self, pane: Address) -> AbstractContextManager[None]:
        """Keep the person's keys back, if the terminal can. Raise Occupied if the last look may have missed some."""
        return nullcontext()

    @abstractmethod
    def paste(self, pane: Address, line: str) -> None:
        """Put a line into the pane's input, with no Enter."""

    @abstractmethod
    def press_enter(self, pane: Address) -> None: ...

    @abstractmethod
    def notice(self, pane: Address, screen: Screen, line: str) -> None:
        """Show a line to the person, and give the program no input."""

    def announce(self, line: str, *, alert: bool) -> None:  # noqa: B027
        """Show a line to everybody who sits at this server. With `alert`, have their own terminals call them too."""

    def focus(self, pane: Address) -> str:
        """Bring a pane before the person. Return what they have to do to see it, or to come back."""
        raise Unreachable(f"a {self.kind} pane cannot be brought forward")

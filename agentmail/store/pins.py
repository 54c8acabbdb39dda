"""`pins.json`: the team's decisions. All of them together fit into every briefing."""

from collections.abc import Callable
from typing import NamedTuple

from agentmail import text
from agentmail.errors import AgentmailError, BadMessage
from agentmail.store import message, records
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.clock import rfc3339

FILE = "pins.json"
ROOM = 3000
"""The bytes that the lines of all pins may take."""


class Pin(NamedTuple):
    id: str
    by: str
    timestamp: str
    text: str

    @property
    def line(self) -> str:
        return text.one_line(f"#{self.id} ({self.by}): {self.text}")


class Change(NamedTuple):
    """A pin that was added or removed, and that the running agents have yet to be told of."""

    pin: Pin
    by: str
    holds: bool


class _Table(NamedTuple):
    pins: list[Pin] = []  # noqa: RUF012
    untold: list[Change] = []  # noqa: RUF012


def _load(store: Store) -> _Table:
    return records.load(store, FILE, _Table, travels=True)


def load(store: Store) -> list[Pin]:
    """Return the pins, oldest first."""
    return _load(store).pins


def _save(store: Store, pins: list[Pin], untold: list[Change]) -> None:
    records.save(store, FILE, _Table(pins, untold))
    files.sync_folder(store.root)


def add(store: Store, by: str, decision: str) -> Pin:
    """A decision that is pinned already stays as it is, so that a retry adds no twin."""
    decision = " ".join(decision.split())
    if not decision:
        raise BadMessage('a pin needs text; try: agentmail pin "money is integer cents"')
    message.check_payload(decision)
    new = Pin(message.new_id(), by, rfc3339(store.clock.time()), decision)
    with store.lock("pins"):
        pins, untold = _load(store)
        if same := next((each for each in pins if each.text == decision), None):
            return same
        pins = [*pins, new]
        size = sum(len(text.encode(each.line)) + 3 for each in pins)
        if size > ROOM:
            raise AgentmailError(
                f"the pins would take {size} bytes, and a briefing has room for {ROOM}; "
                "shorten this one, or remove another with `agentmail unpin ID`"
            )
        _save(store, pins, [*untold, Change(new, by, holds=True)])
    return new


def remove(store: Store, by: str, written: str) -> Pin:
    wanted = written.strip().removeprefix("#")
    with store.lock("pins"):
        pins, untold = _load(store)
        found = next((each for each in pins if each.id == wanted), None)
        if found is None:
            raise AgentmailError(f"there is no pin #{wanted[:40]}; `agentmail pins` lists them")
        _save(store, [each for each in pins if each is not found], [*untold, Change(found, by, holds=False)])
    return found


def tell_untold(store: Store, tell: Callable[[Change], None]) -> None:
    """Give each change to `tell`, and forget them all if that ends well."""
    if _load(store).untold:
        with store.lock("pins"):
            pins, untold = _load(store)
            for change in untold:
                tell(change)
            _save(store, pins, [])

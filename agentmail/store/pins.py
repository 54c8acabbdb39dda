"""`pins.json`: the team's decisions. All of them together fit into every briefing."""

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


def load(store: Store) -> list[Pin]:
    """Return the pins, oldest first."""
    try:
        return [Pin(*map(str, each)) for each in records.load(store, FILE).get("pins", [])]
    except TypeError:
        return []


def _save(store: Store, pins: list[Pin]) -> None:
    records.save(store, FILE, {"pins": pins})
    files.sync_folder(store.root)


def add(store: Store, by: str, decision: str) -> Pin:
    decision = " ".join(decision.split())
    if not decision:
        raise BadMessage('a pin needs text; try: agentmail pin "money is integer cents"')
    message.check_payload(decision)
    new = Pin(message.new_id(), by, rfc3339(store.clock.time()), decision)
    with store.lock("pins"):
        pins = [*load(store), new]
        size = sum(len(text.encode(each.line)) + 3 for each in pins)
        if size > ROOM:
            raise AgentmailError(
                f"the pins would take {size} bytes, and a briefing has room for {ROOM}; "
                "shorten this one, or remove another with `agentmail unpin ID`"
            )
        _save(store, pins)
    return new


def remove(store: Store, written: str) -> Pin:
    wanted = written.strip().removeprefix("#")
    with store.lock("pins"):
        pins = load(store)
        found = next((each for each in pins if each.id == wanted), None)
        if found is None:
            raise AgentmailError(f"there is no pin #{wanted[:40]}; `agentmail pins` lists them")
        _save(store, [each for each in pins if each is not found])
    return found

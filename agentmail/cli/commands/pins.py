"""`agentmail pin`, `pins` and `unpin`."""

from agentmail.cli import output
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail.sending import Sender
from agentmail.store import pins
from agentmail.team import decisions


def run_pin(words: list[str], as_json: bool = False) -> None:
    """Keep a decision for the whole team, and for every agent that joins later.

    Examples:
      agentmail pin "money is integer cents"
    """
    store = output.store()
    added = decisions.pin(Sender(store, identify(store, Panes(store))), " ".join(words))
    output.report(as_json, added._asdict(), f"Pinned as #{added.id}")


def run_pins(as_json: bool = False) -> None:
    """List the team's pinned decisions.

    Examples:
      agentmail pins
    """
    store = output.store()
    found = pins.load(store) if store.exists() else []
    for each in found:
        output.report(as_json, each._asdict(), each.line)
    if not (found or as_json):
        output.say("No pins")


def run_unpin(pin_id: str, as_json: bool = False) -> None:
    """Remove a pinned decision.

    Examples:
      agentmail unpin k3Zt81Qa
    """
    store = output.store()
    removed = decisions.unpin(Sender(store, identify(store, Panes(store))), pin_id)
    output.report(as_json, removed._asdict(), f"Unpinned #{removed.id}")

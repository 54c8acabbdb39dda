"""`agentmail unpin`."""

from agentmail.cli import output
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail.sending import Sender
from agentmail.team import decisions


def run(pin_id: str, as_json: bool = False) -> None:
    """Remove a pinned decision.

    Examples:
      agentmail unpin k3Zt81Qa
    """
    store = output.store()
    removed = decisions.unpin(Sender(store, identify(store, Panes(store))), pin_id)
    output.report(as_json, removed._asdict(), f"Unpinned #{removed.id}")

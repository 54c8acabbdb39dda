"""`agentmail recall`."""

from agentmail.cli import output
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import tracking


def run(message_id: str, as_json: bool = False) -> None:
    """Take back a message that you sent.

    It exits 1 if the message has been read, or has left for a host that does not answer.

    Examples:
      agentmail recall k3Zt81Qa
    """
    store = output.store()
    found = tracking.recall(store, identify(store, Panes(store)), message_id)
    outcome = {"recalled": "recalled", "refused": "had been refused"}.get(found.state, f"had {found.state} unread")
    output.report(as_json, found.as_object(), f"Message #{found.envelope['id']} {outcome}")

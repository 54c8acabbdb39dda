"""Telling a sender what has become of its mail, and why that will wait."""

from agentmail.cli import output
from agentmail.identity.panes import Panes
from agentmail.mail.sending import Sender
from agentmail.store import archive, tasks
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.team import delays


def tell_of_replacing(store: Store, sent: Envelope) -> None:
    for earlier in filter(None, str(sent.get("replaces", "")).split(",")):
        if (task := tasks.load_any(store, earlier)) and task.get("task"):
            output.tell(f"note: the task #{earlier} is closed, and #{sent['id']} has taken its place")
        elif (receipt := archive.receipt(store, earlier)) and receipt.state == "recalled":
            output.tell(f"note: message #{earlier} is recalled")


def tell_of_delays(sender: Sender, panes: Panes, sent: list[Envelope]) -> None:
    if reasons := delays.why_it_waits(sender.store, sender.caller, panes, sent):
        output.tell(f"note: the mail will wait: {'; '.join(reasons)}")

"""Telling a sender why its mail will wait."""

from agentmail.cli import output
from agentmail.identity.panes import Panes
from agentmail.mail.sending import Sender
from agentmail.store.message import Envelope
from agentmail.team import delays


def tell_of_delays(sender: Sender, panes: Panes, sent: list[Envelope]) -> None:
    if reasons := delays.why_it_waits(sender.store, sender.caller, panes, sent):
        output.tell(f"note: the mail will wait: {'; '.join(reasons)}")

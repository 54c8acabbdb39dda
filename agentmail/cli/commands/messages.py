"""`agentmail show` and `recall`: one message that has been sent."""

import sys

from agentmail import durations
from agentmail.cli import output
from agentmail.cli.views import conversation
from agentmail.errors import AgentmailError
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import recalling, tracking
from agentmail.tasks import listing


def run_show(message_id: str, wait: bool = False, timeout: str | None = None, as_json: bool = False) -> None:
    """Show a message, and whether it has been read.

    Its state is unread, read, recalled or expired. Showing it marks nothing read. For a task it also gives the
    outcome, or why it has stalled.

    Examples:
      agentmail show k3Zt81Qa
      agentmail show k3Zt81Qa --wait --timeout 10m
    """
    if timeout is not None and not wait:
        raise AgentmailError("--timeout goes with --wait")
    store, seconds = output.store(), durations.optional(timeout, "--timeout")
    found = tracking.find(store, message_id)
    if wait and found.state == "unread":
        from agentmail.mail import waiting
        from agentmail.remote import progress

        if found.where and (why := progress.trouble_of(store, found.destination)):
            output.tell(f"note: this may wait for long: {why}")
        waiting.watching(found.destination, lambda: tracking.find(store, message_id).state != "unread", seconds)
        found = tracking.find(store, message_id)
    fields = listing.shown(store, found)
    if as_json:
        output.say_json(fields)
    else:
        output.write(conversation.receipt(found, fields), sys.stdout)
    if wait and found.state != "read":
        raise AgentmailError(f"message #{found.envelope['id']} will not be read: it is {found.state}")


def run_recall(message_id: str, as_json: bool = False) -> None:
    """Take back a message that you sent.

    It exits 1 if the message has been read, or has left for a host that does not answer.

    A message is recalled or read, never both, unless a reader is killed after printing it.

    Examples:
      agentmail recall k3Zt81Qa
    """
    store = output.store()
    found = recalling.recall(store, identify(store, Panes(store)), message_id)
    outcome = {"recalled": "recalled", "refused": "had been refused"}.get(found.state, f"had {found.state} unread")
    output.report(as_json, found.as_object(), f"Message #{found.envelope['id']} {outcome}")

"""`agentmail show`."""

import sys

from agentmail import durations
from agentmail.cli import output
from agentmail.cli.views import conversation
from agentmail.errors import AgentmailError
from agentmail.mail import tracking


def run(message_id: str, wait: bool = False, timeout: str | None = None, as_json: bool = False) -> None:
    """Show a message, and whether it has been read.

    Its state is unread, read, recalled or expired. Showing it marks nothing read.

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
    if as_json:
        output.say_json(found.as_object())
    else:
        output.write(conversation.receipt(found), sys.stdout)
    if wait and found.state != "read":
        raise AgentmailError(f"message #{found.envelope['id']} will not be read: it is {found.state}")

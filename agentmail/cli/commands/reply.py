"""`agentmail reply`."""

from agentmail import durations
from agentmail.cli import acting, content, output
from agentmail.cli.commands import send
from agentmail.identity.panes import Panes
from agentmail.mail.sending import Draft, Sender


def run(
    words: list[str],
    message: str | None = None,
    file: str | None = None,
    data: str | None = None,
    urgent: bool = False,
    expires: str | None = None,
    key: str | None = None,
    as_json: bool = False,
) -> None:
    """Answer a message, in its thread.

    Examples:
      agentmail reply k3Zt81Qa "port 8080"
      pytest 2>&1 | agentmail reply k3Zt81Qa
    """
    store = output.store()
    panes = Panes(store)
    sender = Sender(store, acting.answering(store, panes, words[0]))
    payload, lifetime = content.payload(words[1:], message, file, data), durations.optional(expires, "--expires")
    draft = Draft([], payload, urgent=urgent, expires=lifetime, key=key, reply_to=words[0])
    send.send_and_report(sender, panes, draft, as_json)

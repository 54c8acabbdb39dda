"""`agentmail done`."""

from agentmail.cli import acting, content, output
from agentmail.cli.commands import send
from agentmail.identity.panes import Panes
from agentmail.mail.sending import Sender
from agentmail.team import open_tasks


def run(
    words: list[str],
    message: str | None = None,
    file: str | None = None,
    data: str | None = None,
    as_json: bool = False,
) -> None:
    """Close a task, and answer in its thread.

    Examples:
      agentmail done k3Zt81Qa "ported; the tests pass"
    """
    store = output.store()
    panes = Panes(store)
    sender = Sender(store, acting.answering(store, panes, words[0]))
    has_text = words[1:] or any(each is not None for each in (message, file, data))
    payload = content.payload(words[1:], message, file, data) if has_text else None
    send.send_and_report(sender, panes, open_tasks.closing(store, sender.caller, words[0], payload), as_json)

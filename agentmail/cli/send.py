"""`agentmail send`."""

from agentmail.cli import content, output
from agentmail.errors import AgentmailError
from agentmail.mail import sending
from agentmail.mail.identity import identify
from agentmail.mail.whereabouts import Panes


def _one_name(to: str) -> str:
    if "," in to or "@" in to:
        raise AgentmailError(f"`,` and `@` are reserved in TO; for a name that holds one, use -r {to!r}")
    return to


def run(
    words: list[str] | None = None,
    recipient: str | None = None,
    message: str | None = None,
    file: str | None = None,
    data: str | None = None,
    create: bool = False,
    as_json: bool = False,
) -> int:
    words = list(words or ())
    if recipient is None and not words:
        raise AgentmailError('missing required arguments: recipient message; try: agentmail send bob "hello"')
    store, panes = output.store(), Panes()
    caller = identify(store, panes)
    to = _one_name(words.pop(0)) if recipient is None else recipient
    sent = sending.send(store, caller, panes, to, content.payload(words, message, file, data), create=create)
    message_id = sent.envelope["id"]
    try:
        output.report(as_json, {"id": message_id, "to": sent.envelope["to"]}, f"Message #{message_id} sent")
    except output.OutputFailed as error:
        raise AgentmailError(f"{error}; message #{message_id} was sent all the same") from None
    if reasons := sending.why_it_waits(store, caller, panes, sent.recipient):
        output.tell(f"note: the mail will wait: {'; '.join(reasons)}")
    return 0

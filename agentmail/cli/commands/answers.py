"""`agentmail ask` and `reply`."""

from agentmail import durations
from agentmail.cli import acting, content, notes, output
from agentmail.cli.commands import send
from agentmail.errors import AgentmailError
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail.sending import Draft, Sender


def run_ask(
    words: list[str] | None = None,
    recipient: str | None = None,
    message: str | None = None,
    file: str | None = None,
    data: str | None = None,
    create: bool = False,
    urgent: bool = False,
    expires: str | None = None,
    timeout: str | None = None,
    as_json: bool = False,
) -> None:
    """Send a question and wait for the reply.

    Other mail stays unread. It exits 1 as soon as the other agent goes offline or closes its pane. A reply that
    comes after it has given up is ordinary mail.

    While it blocks, no wake, hook or other reader gets the reply. It also exits 1 if the question expires or is
    recalled unread, and at once if the other agent waits for the caller, at any remove, unless a name in that circle
    has another live reader.

    Examples:
      agentmail ask bob "which port does the API use?" --timeout 5m
    """
    from agentmail.cli.commands import receive
    from agentmail.cli.printer import Printer
    from agentmail.mail import asking

    words = list(words or ())
    if recipient is None and not words:
        raise AgentmailError('missing required arguments: recipient question; try: agentmail ask bob "which port?"')
    seconds, lifetime = durations.optional(timeout, "--timeout"), durations.optional(expires, "--expires")
    store = output.store()
    panes = Panes(store)
    sender, to = Sender(store, identify(store, panes)), send.recipients(words, recipient)
    draft = Draft(to, content.payload(words, message, file, data), create, urgent, lifetime)
    reader = receive.reader_for(store, sender.caller, for_a_model=not as_json)
    printer = Printer(store, sender.caller, as_json=as_json)
    asking.ask(
        sender, reader, draft, printer, seconds, lambda question: notes.tell_of_delays(sender, panes, [question])
    )
    printer.linger()


def run_reply(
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

    A reply leaves a task open; `done` closes it.

    It goes to the message's sender, or for a message of your own to its recipient. It works until `cleanup` has removed
    that message.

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

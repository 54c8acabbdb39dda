"""`reply`, `ask`, `recall`, `show` and `resume`."""

import sys
from typing import Annotated

import typer

from agentmail import durations
from agentmail.cli import content, notes, output, send
from agentmail.cli.commands.options import Create, Data, Expires, File, Json, Key, Message, Recipient, Timeout, Urgent
from agentmail.cli.receive import Printer
from agentmail.cli.views import conversation
from agentmail.errors import AgentmailError
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import loop_limit, tracking
from agentmail.mail.receiving import Reader
from agentmail.mail.sending import Draft, Sender

Id = Annotated[str, typer.Argument(metavar="ID", help="The message's id.")]


def reply(
    words: Annotated[list[str], typer.Argument(metavar="ID [TEXT]", help="The message to answer, then the answer.")],
    message: Message = None,
    file: File = None,
    data: Data = None,
    urgent: Urgent = False,
    expires: Expires = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Answer a message, in its thread.

    Examples:
      agentmail reply k3Zt81Qa "port 8080"
      pytest 2>&1 | agentmail reply k3Zt81Qa
    """
    store = output.store()
    panes = Panes(store)
    sender = Sender(store, identify(store, panes))
    payload, lifetime = content.payload(words[1:], message, file, data), durations.optional(expires, "--expires")
    draft = Draft([], payload, urgent=urgent, expires=lifetime, key=key, reply_to=words[0])
    send.send_and_report(sender, panes, draft, as_json)


def ask(
    words: Annotated[list[str] | None, typer.Argument(metavar="TO [TEXT]", help="Whom to ask, then what.")] = None,
    recipient: Recipient = None,
    message: Message = None,
    file: File = None,
    data: Data = None,
    create: Create = False,
    urgent: Urgent = False,
    expires: Expires = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Send a question and wait for the reply.

    Other mail stays unread. It exits 1 as soon as the other agent goes offline or closes its pane. A reply that
    comes after it has given up is ordinary mail.

    Examples:
      agentmail ask bob "which port does the API use?" --timeout 5m
    """
    from agentmail.mail import asking

    words = list(words or ())
    if recipient is None and not words:
        raise AgentmailError('missing required arguments: recipient question; try: agentmail ask bob "which port?"')
    seconds, lifetime = durations.optional(timeout, "--timeout"), durations.optional(expires, "--expires")
    store = output.store()
    panes = Panes(store)
    sender, to = Sender(store, identify(store, panes)), send.recipients(words, recipient)
    draft = Draft(to, content.payload(words, message, file, data), create, urgent, lifetime)
    reader, printer = Reader(store, sender.caller), Printer(several=False, as_json=as_json)
    asking.ask(
        sender, reader, draft, printer, seconds, lambda question: notes.tell_of_delays(sender, panes, [question])
    )


def recall(message_id: Id, as_json: Json = False) -> None:
    """Take back a message that you sent.

    It exits 1 if the message has been read, or has left for a host that does not answer.

    Examples:
      agentmail recall k3Zt81Qa
    """
    store = output.store()
    found = tracking.recall(store, identify(store, Panes(store)), message_id)
    outcome = {"recalled": "recalled", "refused": "had been refused"}.get(found.state, f"had {found.state} unread")
    output.report(as_json, found.as_object(), f"Message #{found.envelope['id']} {outcome}")


def show(
    message_id: Id,
    wait: Annotated[bool, typer.Option("--wait", help="Block until it is read; exit 1 if it never will be.")] = False,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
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

        if found.where and (why := progress.trouble(store)):
            output.tell(f"note: this may wait for long: {why}")
        waiting.watching(found.destination, lambda: tracking.find(store, message_id).state != "unread", seconds)
        found = tracking.find(store, message_id)
    if as_json:
        output.say_json(found.as_object())
    else:
        output.write(conversation.receipt(found), sys.stdout)
    if wait and found.state != "read":
        raise AgentmailError(f"message #{found.envelope['id']} will not be read: it is {found.state}")


def resume(as_json: Json = False) -> None:
    """Go on after the loop breaker has stopped an exchange.

    The mail that it held wakes its readers, and every count starts again.

    Examples:
      agentmail resume
    """
    from agentmail.mail import unread
    from agentmail.store import mailbox

    store = output.store()
    boxes = [mailbox.Mailbox(store, key) for key in mailbox.keys(store)] if store.exists() else []
    held = sum(unread.survey(box, [file]).looped for box in boxes for file in box.files())
    if boxes:
        store.make()
        loop_limit.resume(store)
    output.report(as_json, {"released": held}, f"Resumed: {held} held message(s) released")

"""`agentmail send`, and what `ask`, `reply` and `done` share with it."""

from agentmail import durations
from agentmail.cli import content, notes, output
from agentmail.errors import AgentmailError
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import roster
from agentmail.mail.sending import Draft, Sender
from agentmail.store.message import Envelope


def recipients(words: list[str], literal: str | None) -> list[roster.Target]:
    """Takes TO off the front of `words`, unless -r has given it."""
    return roster.targets(words.pop(0)) if literal is None else [roster.Target(literal)]


def send_and_report(sender: Sender, panes: Panes, draft: Draft, as_json: bool) -> None:
    sent = sender.send(draft, panes)
    report(sent, as_json, several=len(draft.to) > 1 or any(target.everyone for target in draft.to))
    notes.tell_of_replacing(sender.store, sent[0])
    notes.tell_of_delays(sender, panes, sent)


def report(sent: list[Envelope], as_json: bool, *, several: bool = False) -> None:
    try:
        for envelope in sent:
            line = f"Message #{envelope['id']} sent" + (f" to {envelope['to']}" if several else "")
            output.report(as_json, {"id": envelope["id"], "to": envelope["to"]}, line)
    except output.OutputFailed as error:
        ids = ", ".join(f"#{envelope['id']}" for envelope in sent)
        raise AgentmailError(f"{error}; message {ids} was sent all the same") from None


def run_send(
    words: list[str] | None = None,
    recipient: str | None = None,
    message: str | None = None,
    file: str | None = None,
    data: str | None = None,
    create: bool = False,
    urgent: bool = False,
    expires: str | None = None,
    task: bool = False,
    after: str | None = None,
    quiet: bool = False,
    replaces: str | None = None,
    key: str | None = None,
    batch: bool = False,
    as_json: bool = False,
) -> int:
    """Send a message or a task to an agent.

    It is woken to read it. A note on stderr says if the mail will wait, and why.

    `sent` means that the message is on the disk, and survives a power cut. It is text, or a JSON value that is nested
    100 deep at most, of up to 1 MiB. Stdin is read when nothing else gives it, or when TEXT is `-`, and loses one
    trailing newline. A file may be UTF-8, UTF-16 or UTF-32. Text that starts with a dash is text, unless it is one word
    shaped like a flag; `--` or -m settles that case.

    In TO, `bob,carol` and `@all` give each recipient a copy with an id of its own, and nothing is sent if one name is
    unknown. `@user` is the person, and `bob@place` is in a linked repository or on another machine.

    A retry with the same --key within 7 days completes the first try, and prints the same ids. A message is never
    handed over after the one that --replaces it; for a broadcast, list its ids with commas.

    Examples:
      agentmail send bob "please review src/auth.py"
      agentmail send bob --task "port the parser"
      agentmail send carol --task --after k3Zt81Qa "review the port"
      agentmail send dave --task --replaces k3Zt81Qa "try the port again"
      agentmail send '@user' "may I drop the table?"
      agentmail send bob,carol "main is green again"
      agentmail send '@all' --urgent "stop: the schema has changed"
      git diff | agentmail send bob
      agentmail send bob --file plan.md
      agentmail send worker --create --data '{"job": 7}'
    """
    words = list(words or ())
    if batch and (words or any(value is not None for value in (recipient, message, file, data, replaces, key))):
        raise AgentmailError('--batch takes its messages from stdin, as lines like {"to": "bob", "payload": "hi"}')
    if recipient is None and not words and not batch:
        example = 'agentmail send bob "hello"'
        raise AgentmailError(f"missing required arguments: recipient message; try: {example}; {content.QUOTE_THE_AT}")
    lifetime = durations.optional(expires, "--expires")
    store = output.store()
    panes = Panes(store)
    sender = Sender(store, identify(store, panes), counts_hops=not batch)
    if batch:
        from agentmail.cli.batch import send_batch

        return send_batch(sender, Draft([], None, create, urgent, lifetime, task=task, quiet=quiet, after=after))
    to = recipients(words, recipient)
    draft = Draft(to, content.payload(words, message, file, data), create, urgent, lifetime, replaces, key)
    send_and_report(sender, panes, draft._replace(task=task, quiet=quiet, after=after), as_json)
    return 0

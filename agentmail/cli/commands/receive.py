"""`agentmail receive`, and `inbox` for the person's mail."""

import os
import sys
from contextlib import suppress
from functools import partial

from agentmail import durations
from agentmail.cli import output
from agentmail.cli.printer import Full, Printer
from agentmail.errors import AgentmailError, NoName
from agentmail.identity import person
from agentmail.identity.caller import Caller, as_person, identify
from agentmail.identity.panes import Panes
from agentmail.mail import receiving, unread
from agentmail.store import location
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import processes, streams

HOOK_DELIVERED = 2
_START_IS_KNOWN_WITHIN = 0.01


def reader_for(
    store: Store, caller: Caller, *, counts_hops: bool = True, for_a_model: bool = False
) -> receiving.Reader:
    """Return a reader that will block. It dates from this process's start, which a turn's end may have followed."""
    reader = receiving.Reader(store, caller, counts_hops=counts_hops, for_a_model=for_a_model)
    if caller.token and (own := processes.describe(os.getpid())):
        reader.began = processes.born(own) + _START_IS_KNOWN_WITHIN
    return reader


def _is_for_hooks(store: Store) -> bool:
    """A hook runs in every repository, unasked. It makes no store, and passes on no mail that came with a clone."""
    has_mailboxes = store.exists() and os.path.isdir(store.path("mailboxes"))
    return has_mailboxes and (store.is_local() or not location.is_committed(store.location))


def _is_for_a_hook(mailbox: Mailbox, envelope: Envelope) -> bool:
    """Quiet mail comes along with other mail, and never alone."""
    return unread.may_come(mailbox.store, envelope) and (not envelope.get("quiet") or unread.survey(mailbox).wakes)


def run_receive(
    everything: bool = False,
    peek: bool = False,
    hook: bool = False,
    wait: bool = False,
    follow: bool = False,
    ack: bool = False,
    timeout: str | None = None,
    as_json: bool = False,
) -> int:
    """Read your oldest unread message.

    Several readers may share a mailbox, and each message goes to one of them.

    One message through a pipe has its body byte for byte as sent. On a terminal, control characters are spelled out.
    With --all and --follow they always are, and each line of a body starts with `>`, so that no body can pass for a
    header. Programs should use --json. --peek works on a read-only disk. With no mail, no name, no store, or a store
    that is committed to git, --hook exits 0 in silence.

    Examples:
      agentmail receive --all
      agentmail receive --wait --timeout 5m
      agentmail receive --follow --json
    """
    if timeout is not None and not (wait or follow):
        raise AgentmailError("--timeout goes with --wait or --follow")
    if follow and (peek or hook):
        raise AgentmailError("--follow cannot go with --peek or --hook; use --wait")
    if ack and not follow:
        raise AgentmailError("--ack goes with --follow")
    seconds = durations.optional(timeout, "--timeout")
    store = output.store()
    if hook and not _is_for_hooks(store):
        return 0
    try:
        caller = identify(store, Panes(store))
    except NoName:
        if hook:
            return 0
        raise
    show = Printer(store, caller, as_json=as_json or ack, several=everything or follow, hook=hook, endless=follow)
    for_a_model = not (as_json or hook)
    limit = None if everything else 1
    # A hook's mail starts another turn, so the loop breaker applies to it.
    wanted = partial(_is_for_a_hook, Mailbox(store, caller.key)) if hook else None
    if ack:
        from agentmail.cli import acknowledged

        acknowledged.follow(reader_for(store, caller, counts_hops=False), show, seconds)
        return 0
    with suppress(Full):
        if wait or follow:
            from agentmail.mail import waiting

            reader = reader_for(store, caller, for_a_model=for_a_model)
            if follow:
                waiting.follow(reader, show, seconds)
            elif peek:
                waiting.until(reader, lambda: receiving.peek(store, caller, show, limit), seconds)
            else:
                waiting.until(reader, lambda: reader.take(show, limit, wanted), seconds)
        elif peek:
            receiving.peek(store, caller, show, limit)
        else:
            receiving.Reader(store, caller, for_a_model=for_a_model).take(show, limit, wanted)
    if show.count and limit and not (hook or as_json) and (caller.cli or streams.is_terminal(sys.stdout)):
        _tell_of_the_rest(store, caller, has_peeked=peek)
    show.linger()
    if not (show.count or hook or as_json):
        output.say("No unread messages")
    return HOOK_DELIVERED if hook and show.count else 0


def _tell_of_the_rest(store: Store, caller: Caller, *, has_peeked: bool) -> None:
    if receiving.peek(store, caller, lambda _: None, 2) > has_peeked:
        output.tell("note: more mail is waiting; `agentmail receive --all` reads it")


def run_inbox(peek: bool = False, as_json: bool = False) -> None:
    """Read the mail that agents have sent to you, the person.

    On a terminal it also says who is stuck. Answer with `agentmail reply ID "TEXT"`.

    Examples:
      agentmail inbox
    """
    store = output.store()
    person.check(store, "read their inbox")
    show = Printer(store, as_person(), several=True, as_json=as_json)
    if peek:
        receiving.peek(store, as_person(), show)
    elif store.exists():
        receiving.Reader(store, as_person()).take(show)
    if as_json:
        return
    if not show.count:
        output.say("No unread messages")
    if streams.is_terminal(sys.stdout):
        from agentmail.team.snapshot import Snapshot

        stalls = Snapshot(store).stalls()
        output.say(*([""] if stalls else []), *(f"Stuck: {line}" for line in stalls))

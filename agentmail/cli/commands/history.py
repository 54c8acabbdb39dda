"""`agentmail log`, `show`, `recall` and `cleanup`: mail that has been sent."""

import sys

from agentmail import durations
from agentmail.cli import output
from agentmail.cli.views import conversation
from agentmail.errors import AgentmailError
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import cleanup, history, tracking
from agentmail.system import streams


def run_log(
    lines: int | None = None,
    follow: bool = False,
    agent: str | None = None,
    thread: str | None = None,
    since: str | None = None,
    grep: str | None = None,
    as_json: bool = False,
) -> None:
    """Print the conversation, oldest first.

    Examples:
      agentmail log --since 1h -n 20
      agentmail log -f --agent bob
      agentmail log --thread k3Zt81Qa
    """
    if lines is not None and lines < 0:
        raise AgentmailError("--lines: give a number from 0 up")
    store, show = output.store(), conversation.printer(as_json)
    earliest = None if since is None else store.clock.time() - durations.seconds(since, "--since")
    wanted = history.Filter(agent, None if thread is None else history.thread_of(store, thread), grep, earliest)
    if follow:
        history.follow(store, wanted, 10 if lines is None else lines, show)
    is_empty = True
    for each in history.latest(store, wanted, lines):
        show(each)
        is_empty = False
    if is_empty and not as_json and streams.is_terminal(sys.stdout):
        output.say("No messages")


def run_show(message_id: str, wait: bool = False, timeout: str | None = None, as_json: bool = False) -> None:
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


def run_recall(message_id: str, as_json: bool = False) -> None:
    """Take back a message that you sent.

    It exits 1 if the message has been read, or has left for a host that does not answer.

    Examples:
      agentmail recall k3Zt81Qa
    """
    store = output.store()
    found = tracking.recall(store, identify(store, Panes(store)), message_id)
    outcome = {"recalled": "recalled", "refused": "had been refused"}.get(found.state, f"had {found.state} unread")
    output.report(as_json, found.as_object(), f"Message #{found.envelope['id']} {outcome}")


def run_cleanup(
    stale_hours: float = 48, delivered_hours: float = 2, dry_run: bool = False, as_json: bool = False
) -> None:
    """Remove read mail, old copies of edits, and agents that have gone.

    Unread mail and open tasks are never removed.

    Examples:
      agentmail cleanup --dry-run
      agentmail cleanup --delivered-hours 0
    """
    for flag, hours in (("--stale-hours", stale_hours), ("--delivered-hours", delivered_hours)):
        if not 0 <= hours < 1e6:
            raise AgentmailError(f"{flag}: give a number of hours from 0 up")
    from agentmail.guard import copies, sweep

    store = output.store()
    removed = cleanup.clean(store, stale_hours * 3600, delivered_hours * 3600, dry_run=dry_run)
    old_copies = (
        sweep.remove_old(store) if store.exists() and not dry_run else copies.remove_old(store, dry_run=dry_run)
    )
    heading, verb = ("Cleanup preview (dry-run):", "to remove") if dry_run else ("Cleanup complete:", "removed")
    total = removed.offline + removed.stale
    output.report(
        as_json,
        {"dry_run": dry_run, "recipients": total, **removed._asdict(), "copies": old_copies},
        heading,
        f"  Recipients {verb}: {total} ({removed.offline} offline, {removed.stale} stale)",
        f"  Messages {verb}: {removed.messages}",
        f"  Mailboxes {verb}: {removed.mailboxes}",
        *([f"  Old copies of edits {verb}: {old_copies}"] if old_copies else []),
    )

"""`agentmail log` and `cleanup`: mail that has been sent."""

import sys

from agentmail import durations
from agentmail.cli import output
from agentmail.cli.views import conversation
from agentmail.errors import AgentmailError
from agentmail.mail import cleanup, history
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

    It needs no name, and marks nothing read.

    Times are local. On a terminal it uses colour, unless NO_COLOR is set. Escape sequences in mail stay text.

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


def run_cleanup(
    stale_hours: float = 48, delivered_hours: float = 2, dry_run: bool = False, as_json: bool = False
) -> None:
    """Remove read mail, old copies of edits, and agents that have gone.

    It never removes unread mail, an open task or its holder, an answer that a held task needs, or a running agent.

    It removes agents whose pane has closed or that have been silent for --stale-hours (48), with their empty mailboxes;
    mail that was read, and tasks that were closed, over --delivered-hours (2) ago; keys and the files of long messages
    after 7 days; old copies of edits; and what killed processes left over an hour ago.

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

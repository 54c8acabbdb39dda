"""`agentmail cleanup`."""

from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.mail import cleanup as cleaning


def run(stale_hours: float = 48, delivered_hours: float = 2, dry_run: bool = False, as_json: bool = False) -> None:
    """Remove read mail, and agents that have gone.

    Unread mail and open tasks are never removed.

    Examples:
      agentmail cleanup --dry-run
      agentmail cleanup --delivered-hours 0
    """
    for flag, hours in (("--stale-hours", stale_hours), ("--delivered-hours", delivered_hours)):
        if not 0 <= hours < 1e6:
            raise AgentmailError(f"{flag}: give a number of hours from 0 up")
    removed = cleaning.clean(output.store(), stale_hours * 3600, delivered_hours * 3600, dry_run=dry_run)
    heading, verb = ("Cleanup preview (dry-run):", "to remove") if dry_run else ("Cleanup complete:", "removed")
    total = removed.offline + removed.stale
    output.report(
        as_json,
        {"dry_run": dry_run, "recipients": total, **removed._asdict()},
        heading,
        f"  Recipients {verb}: {total} ({removed.offline} offline, {removed.stale} stale)",
        f"  Messages {verb}: {removed.messages}",
        f"  Mailboxes {verb}: {removed.mailboxes}",
    )

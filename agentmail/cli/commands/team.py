"""`recipients`, `name`, `onboard`, `cleanup` and `abort`."""

from typing import Annotated

import typer

from agentmail import terminals
from agentmail.cli import output
from agentmail.cli.commands.options import Json
from agentmail.errors import AgentmailError, NoName
from agentmail.identity.caller import Caller, identify
from agentmail.identity.panes import Panes
from agentmail.identity.resolve import REMEDY
from agentmail.mail import cleanup as cleaning
from agentmail.mail import onboarding, presence
from agentmail.mail.roster import Recipient, Roster
from agentmail.store import abort as aborting
from agentmail.store import intake
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store


def _team(store: Store) -> tuple[Caller, list[Recipient]]:
    panes = Panes(store)
    caller = identify(store, panes)
    if store.exists():
        try:
            intake.prepare(store)
        except OSError as error:
            store.warn(f"the store cannot be written: {error.strerror}")
    return caller, Roster(store, caller, panes).everyone()


def recipients(as_json: Json = False) -> None:
    """List who can be written to.

    They are the windows of your tmux session and every name in the store, less those in .agentmailignore. With a
    relay, the agents of the other hosts follow as NAME@HOST.

    Examples:
      agentmail recipients
      agentmail recipients --json
    """
    store = output.store()
    try:
        caller, everyone = _team(store)
    except NoName:
        if terminals.own_address():
            raise
        raise NoName(f"not running inside a {terminals.USUAL} session; outside one, {REMEDY}") from None
    for each in everyone:
        you, status = each.key == caller.key, each.entry.status if each.entry else None
        if as_json:
            known = (
                {"host": each.host, "unread": None} if each.host else {"unread": len(Mailbox(store, each.key).files())}
            )
            output.say_json({"name": each.name, "is_current": you, "status": status, **known})
        elif each.host and status:
            output.say(f"{each.name} [{status}]")
        else:
            output.say(f"{each.name} [you]" if you else each.name)


def name(
    new_name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The name to bind to this pane.")] = None,
    as_json: Json = False,
) -> None:
    """Print your name, or bind one to this pane.

    A bound name survives window renames, and lets the panes of one window be separate agents.

    Examples:
      agentmail name
      agentmail name reviewer
    """
    store = output.store()
    panes = Panes(store)
    if new_name is None:
        caller = identify(store, panes)
        presence.introduce(store, caller)
    else:
        caller = presence.take_name(store, new_name, panes)
    output.report(as_json, {"name": caller.name}, caller.name)


def onboard(as_json: Json = False) -> None:
    """Print a short briefing for an agent.

    It says who the agent is, who else is here, and which commands to use.

    Examples:
      agentmail onboard
      agentmail onboard >> AGENTS.md
    """
    try:
        caller, everyone = _team(output.store())
        own, others = caller.name, [each.name for each in everyone if each.key != caller.key]
    except NoName:
        own, others = None, []
    briefing = onboarding.briefing(own, others)
    output.report(as_json, {"name": own, "others": others, "text": briefing}, *briefing.splitlines())


def _hours(value: float) -> float:
    if not 0 <= value < 1e6:
        raise typer.BadParameter("give a number of hours from 0 up")
    return value


def cleanup(
    stale_hours: Annotated[
        float, typer.Option(metavar="H", callback=_hours, help="Remove agents not heard of for this long.")
    ] = 48,
    delivered_hours: Annotated[
        float, typer.Option(metavar="H", callback=_hours, help="Remove mail read this long ago.")
    ] = 2,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and remove nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Remove read mail, and agents that have gone.

    Unread mail is never removed.

    Examples:
      agentmail cleanup --dry-run
      agentmail cleanup --delivered-hours 0
    """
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


def abort(
    words: Annotated[list[str] | None, typer.Argument(metavar="REASON", help="Why the team must stop.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Let the team go on.")] = False,
    as_json: Json = False,
) -> None:
    """Stop the whole team from sending and waiting.

    Until the abort is cleared, every send and every wait prints the reason and exits with code 4.
    Mail that was sent can still be read.

    Examples:
      agentmail abort "main is broken"
      agentmail abort --clear
    """
    store, reason = output.store(), " ".join(words or ()).strip()
    if clear == bool(reason):
        raise AgentmailError('give either a reason or --clear; try: agentmail abort "main is broken"')
    if clear:
        stood = store.exists() and aborting.clear(store)
        output.report(as_json, {"aborted": False}, "Abort cleared" if stood else "The team was not aborted")
    else:
        store.make()
        output.report(as_json, {"aborted": True, **aborting.declare(store, reason)}, f"Team aborted: {reason}")

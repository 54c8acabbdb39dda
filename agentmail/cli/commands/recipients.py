"""`agentmail recipients`."""

from agentmail import terminals
from agentmail.cli import output
from agentmail.errors import NoName
from agentmail.identity.caller import Caller, identify
from agentmail.identity.panes import Panes
from agentmail.identity.resolve import REMEDY
from agentmail.mail.roster import Roster
from agentmail.store import intake
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store


def team(store: Store) -> tuple[Caller, Roster]:
    panes = Panes(store)
    caller = identify(store, panes)
    if store.exists():
        try:
            intake.prepare(store)
        except OSError as error:
            store.warn(f"the store cannot be written: {error.strerror}")
    return caller, Roster(store, caller, panes)


def run(as_json: bool = False) -> None:
    """List who can be written to.

    They are the windows of your tmux session and every name in the store, less those in .agentmailignore. With a
    relay, the agents of the other hosts follow as NAME@HOST.

    Examples:
      agentmail recipients
      agentmail recipients --json
    """
    store = output.store()
    try:
        caller, roster = team(store)
    except NoName:
        if terminals.own_address():
            raise
        raise NoName(f"not running inside a {terminals.USUAL} session; outside one, {REMEDY}") from None
    for each in roster.everyone():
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

"""`agentmail recipients` and `onboard`: who else is here."""

from agentmail import durations, terminals
from agentmail.cli import output
from agentmail.cli.views import columns
from agentmail.errors import NoName
from agentmail.identity.caller import Caller, identify
from agentmail.identity.panes import Panes
from agentmail.identity.resolve import REMEDY
from agentmail.mail import briefing
from agentmail.mail.roster import Roster
from agentmail.store import intake, names, pins
from agentmail.store.store import Store
from agentmail.team.snapshot import Snapshot


def _team(store: Store) -> tuple[Caller, Roster]:
    panes = Panes(store)
    caller = identify(store, panes)
    if store.exists():
        try:
            intake.prepare(store)
        except OSError as error:
            store.warn(f"the store cannot be written: {error.strerror}")
    return caller, Roster(store, caller, panes)


def _long_lines(store: Store, caller: Caller, snapshot: Snapshot) -> list[str]:
    rows = [["NAME", "STATE", "FOR", "CLI", "BRANCH", "FOLDER", "DOING", "DETAIL"]]
    for each in snapshot.roster.everyone():
        told, since = snapshot.describe(each), snapshot.of(each.name).since
        length = durations.spelled(store.clock.time() - since) if since else None
        name = f"{each.name} [you]" if each.key == caller.key else each.name
        cells = [
            name,
            told["state"],
            length,
            *(told[field] for field in ("cli", "branch", "folder", "doing", "detail")),
        ]
        rows.append([cell or "-" for cell in cells])
    return columns.aligned(rows)


def run_recipients(long: bool = False, as_json: bool = False) -> None:
    """List who can be written to.

    They are the windows of your tmux session and every name in the store, less those in .agentmailignore. The
    agents of linked repositories, and of a relay's hosts, follow as NAME@HOST.

    Examples:
      agentmail recipients
      agentmail recipients --long
    """
    store = output.store()
    try:
        caller, roster = _team(store)
    except NoName:
        if terminals.own_address():
            raise
        raise NoName(f"not running inside a {terminals.USUAL} session; outside one, {REMEDY}") from None
    if as_json:
        for listed in Snapshot(store, caller, roster.panes).recipients():
            output.say_json(listed)
    elif long:
        output.say(*_long_lines(store, caller, Snapshot(store, caller, roster.panes)))
    else:
        for each in roster.everyone():
            label = "you" if each.key == caller.key else each.host and each.entry and each.entry.status
            output.say(f"{each.name} [{label}]" if label else each.name)


def run_onboard(as_json: bool = False) -> None:
    """Print a short briefing for an agent.

    It says who the agent is, who else is here, and which commands to use.

    Examples:
      agentmail onboard
      agentmail onboard >> AGENTS.md
    """
    store = output.store()
    try:
        caller, roster = _team(store)
        own, others = caller.name, [each.name for each in roster.agents()]
    except NoName:
        own, others = None, []
    if own == names.PERSON:  # the briefing is for whichever agent they give it to
        own = None
    whole = briefing.whole(own, others, pins.load(store))
    output.report(as_json, {"name": own, "others": others, "text": whole}, *whole.splitlines())

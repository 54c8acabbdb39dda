"""The state of the whole team, for the person in charge."""

from collections import Counter
from typing import NamedTuple

from agentmail.identity.caller import Caller
from agentmail.identity.panes import Panes
from agentmail.mail import display, history, unread, wakes
from agentmail.mail.roster import Recipient, Roster
from agentmail.remote import hosts, outbox
from agentmail.remote.hosts import Link
from agentmail.store import abort, holds, mailman_lock, names
from agentmail.store.destination import Tracked
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.wake import state

_OPENED = 200  # of a longer backlog, the rest is counted without a look inside
_PREVIEW = 2000  # characters of a recent message, which is more than a row shows


class AgentRow(NamedTuple):
    name: str
    status: str | None
    unread: int
    """For an agent on another host, of the mail from this one."""
    last_read_at: int | None
    held: str | None
    """Why its mail wakes nobody."""


class Board(NamedTuple):
    store: str
    now: float
    mailman: int | None
    aborted: str | None
    agents: list[AgentRow]
    recent: list[Tracked]
    relay: Link | None = None
    unsent: int = 0


def look(store: Store, caller: Caller | None, recent: int) -> Board:
    latest = [_shortened(each) for each in history.latest(store, history.Filter(), recent)]
    mailman = (mailman_lock.pid(store) or 0) if mailman_lock.is_taken(store) else None
    reasons = holds.load(store)
    roster, afar = Roster(store, caller, Panes(store)), _unread_afar(store)
    rows = [_row(store, each, reasons, mailman is not None) for each in roster.local()]
    rows += [
        AgentRow(each.name, each.entry.status if each.entry else None, afar[each.key], None, None)
        for each in roster.remote()
    ]
    link, unsent = hosts.link(store) if hosts.is_relaying(store) else None, sum(map(len, outbox.unsent(store).values()))
    return Board(store.root, store.clock.time(), mailman, abort.reason(store), rows, latest, link, unsent)


def _shortened(each: Tracked) -> Tracked:
    return each._replace(envelope=each.envelope | {"payload": display.body(each.envelope).lstrip()[:_PREVIEW]})


def _unread_afar(store: Store) -> Counter[str]:
    sent = (box.look(file) for box in outbox.boxes(store) for file in box.files()[:_OPENED])
    return Counter(names.key(str(each.envelope["to"])) for each in sent if each and each.state == "unread")


def _row(store: Store, agent: Recipient, reasons: dict[str, str], has_mailman: bool) -> AgentRow:
    files = (box := Mailbox(store, agent.key)).files()
    looked_at = (box.look(file) for file in files[:_OPENED])
    are_due = [unread.is_due(store, each.envelope) for each in looked_at if each and each.state == "unread"]
    held = None
    if any(are_due):
        facts = wakes.facts(store, agent.entry, wakes.settings_or_defaults(store), wakes.mail_in(unread.survey(box)))
        reason = state.decide(facts._replace(has_mailman=has_mailman, hold=reasons.get(agent.key, ""))).reason
        held = None if reason is state.ABOUT_TO_TYPE else reason.about()
    read_at = agent.entry.get("last_read_at") if agent.entry else None
    return AgentRow(
        agent.name,
        agent.entry.status if agent.entry else None,
        len(are_due) + len(files[_OPENED:]),
        read_at if isinstance(read_at, int) and 0 < read_at < 10**13 else None,
        held,
    )

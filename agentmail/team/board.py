"""The state of the whole team, for the person in charge."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

from agentmail.identity import renames
from agentmail.identity.caller import Caller
from agentmail.mail import display, unread
from agentmail.mail.roster import Recipient
from agentmail.remote import hosts, outbox
from agentmail.remote.hosts import Link
from agentmail.store import abort, handovers, intake, mailbox, mailman_lock, names, pause, tasks
from agentmail.store.destination import Tracked
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.team import stalls, wakes
from agentmail.team.snapshot import Snapshot
from agentmail.wake import record, state
from agentmail.wake.activity import STUCK

_OPENED = 200  # of a longer backlog, the rest is counted without a look inside
_PREVIEW = 20_000  # characters of a message that `top` shows


class AgentRow(NamedTuple):
    name: str
    status: str | None
    unread: int
    """For an agent on another host, of the mail from this one."""
    last_read_at: int | None
    held: str | None
    """Why its mail wakes nobody."""
    state: str = "unknown"
    since: str | None = None
    detail: str | None = None
    cli: str | None = None
    folder: str | None = None
    branch: str | None = None
    doing: str | None = None
    asks_for: str | None = None
    """What its dialog is about."""
    owes: tuple[str, ...] = ()
    """The id and the start of each task and question that it has not closed."""
    files: tuple[str, ...] = ()
    """The paths that hold its uncommitted edits. `guard/overview.py` fills in this field and the next two."""
    reserved: tuple[str, ...] = ()
    collisions: tuple[dict[str, str], ...] = ()

    @property
    def is_stuck(self) -> bool:
        return self.state in STUCK


class Board(NamedTuple):
    store: str
    now: float
    mailman: int | None
    aborted: str | None
    paused: str | None
    """The reason, which may be empty, while the team is paused."""
    agents: list[AgentRow]
    stalls: list[str]
    for_the_person: int
    relay: Link | None
    unsent: int


def look(store: Store, caller: Caller | None, *, with_linked: bool = True) -> Board:
    if store.exists():
        with suppress(OSError):
            intake.take_in(store)
    mailman = (mailman_lock.pid(store) or 0) if mailman_lock.is_taken(store) else None
    team, unread_elsewhere, debts = Snapshot(store, caller), _unread_elsewhere(store), _debts(store)
    onlookers = _onlookers(store, team, caller)
    agents = [each for each in team.roster.everyone() if each.key not in onlookers]
    agents = [each for each in agents if with_linked or not each.is_linked]
    rows = []
    for each in agents:
        if each.host:
            row = AgentRow(each.name, each.entry.status if each.entry else None, unread_elsewhere[each.key], None, None)
        else:
            row = _row(store, team, each)
        row = row._replace(**team.describe(each), owes=tuple(debts[each.key]))
        asks_for = record.turn_of(each.entry).asks_for if row.state == "blocked" else ""
        rows.append(row._replace(asks_for=asks_for or None))
    paused = pause.standing(store)
    return Board(
        store=store.root,
        now=store.clock.time(),
        mailman=mailman,
        aborted=abort.reason(store),
        paused=paused.reason if paused else None,
        agents=rows,
        stalls=team.stalls(agents) + stalls.lines(store, team),
        for_the_person=len(for_the_person(store)),
        relay=hosts.link(store) if hosts.is_relaying(store) else None,
        unsent=sum(map(len, outbox.unsent(store).values())),
    )


def _onlookers(store: Store, team: Snapshot, caller: Caller | None) -> set[str]:
    """Return the names of the window that the person sits in, unless it has used its mail. It may rename itself."""
    if caller is None or caller.named_by != "window":
        return set()
    present = {key for key, pane in team.roster.windows.items() if pane.address == caller.address}
    return {caller.key, *present} - set(mailbox.keys(store))


def for_the_person(store: Store) -> list[Envelope]:
    """Return the person's unread mail, and what they have read and still owe an answer to, oldest first."""
    inbox = Mailbox(store, names.PERSON_KEY)
    looked_at = (inbox.look(file) for file in sorted(inbox.files())[:_OPENED])
    found = {each["id"]: each for each in tasks.still_open(store) if _is_the_persons(each)}
    found |= {each.envelope["id"]: shortened(each).envelope for each in looked_at if each and each.state == "unread"}
    return sorted(found.values(), key=lambda each: str(each["timestamp"]))


def _is_the_persons(task: Envelope) -> bool:
    return task["to"] == names.PERSON and not tasks.is_held(task)


def _debts(store: Store) -> defaultdict[str, list[str]]:
    debts = defaultdict(list)
    for each in tasks.still_open(store):
        held = " (held)" if tasks.is_held(each) else ""
        debts[names.key(renames.party(store, each, "to"))].append(f"#{each['id']}{held} {each['payload']}")
    return debts


def shortened(each: Tracked) -> Tracked:
    body = display.body(each.envelope)
    if len(body) > _PREVIEW:
        body = f"{body[:_PREVIEW]}\n… `agentmail show {each.envelope['id']}` has the rest"
    return each._replace(envelope=display.with_body(each.envelope, body))


def _unread_elsewhere(store: Store) -> Counter[str]:
    sent = (box.look(file) for box in outbox.boxes(store) for file in box.files()[:_OPENED])
    return Counter(names.key(str(each.envelope["to"])) for each in sent if each and each.state == "unread")


def _row(store: Store, team: Snapshot, agent: Recipient) -> AgentRow:
    box, being_read = Mailbox(store, agent.key), handovers.files_in(store, agent.key)
    files = [file for file in box.files() if file not in being_read]
    looked_at = (box.look(file) for file in files[:_OPENED])
    are_due = [unread.is_due(store, each.envelope) for each in looked_at if each and each.state == "unread"]
    held = None
    if any(are_due) and (mail := wakes.mail_in(unread.survey(box, files))) in (state.Mail.WAKES, state.Mail.LOOPED):
        reason = team.why_mail_waits(agent.key, mail)
        held = None if reason is state.ABOUT_TO_TYPE else reason.about()
    read_at = agent.entry.get("last_read_at") if agent.entry else None
    return AgentRow(
        agent.name,
        agent.entry.status if agent.entry else None,
        len(are_due) + len(files[_OPENED:]),
        read_at if isinstance(read_at, int) and 0 < read_at < 10**13 else None,
        held,
    )

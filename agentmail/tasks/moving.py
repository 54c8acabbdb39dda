"""Giving open tasks to another agent."""

from collections import defaultdict
from typing import Any, NamedTuple, cast

from agentmail import text
from agentmail.errors import AgentmailError
from agentmail.identity.caller import Caller
from agentmail.identity.panes import Panes
from agentmail.identity.renames import party
from agentmail.mail import display, history, roster, task_changes, task_order, task_text, tracking
from agentmail.mail.roster import Roster
from agentmail.mail.task_text import Work
from agentmail.store import abort, intake, message, names, tasks
from agentmail.store.delivery import Copy
from agentmail.store.destination import Tracked
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import typed
from agentmail.system.clock import parse_time, rfc3339
from agentmail.tasks import closing, work
from agentmail.team.snapshot import Snapshot

_ROOM_FOR_THE_THREAD = 3000  # bytes, so that all of it fits what every CLI shows its model
_LONGEST_OF_THE_THREAD = 1000
_HOLDERS_KEPT = 3
_ACROSS_HOSTS = "a task cannot be moved across a link or the relay; send a new one with `--task --replaces ID`"


class Moved(NamedTuple):
    ids: list[str]
    to: str
    sent: list[Envelope]
    """The tasks as their new holder gets them. One that is held is not among them."""


class _Past(NamedTuple):
    work: dict[str, Any] | None
    last_words: str


def assign(
    store: Store, caller: Caller, name: str, *, task_id: str = "", holder: str = "", create: bool = False
) -> Moved:
    """Move one task, or all those of `holder` that the caller may move."""
    if bool(task_id) == bool(holder):
        raise AgentmailError("give a task's id, or else the agent whose tasks are to move")
    task_order.follow_up(store)
    chosen = _chosen(store, caller, task_id, holder)
    intake.prepare(store)
    abort.check(store)
    move = _Move(store, caller, _new_holder(store, caller, name, create=create))
    for task in chosen:
        move.past_of(task)  # git may be slow, so it is asked before the lock
    with task_changes.changing(store):
        chosen = _chosen(store, caller, task_id, holder)
        return Moved([each["id"] for each in chosen], move.to, move.carry_out(chosen))


def _chosen(store: Store, caller: Caller, task_id: str, holder: str) -> list[Envelope]:
    if task_id:
        return [closing.open_task(store, tracking.checked_id(task_id))]
    held = [each for each in tasks.still_open(store) if names.key(party(store, each, "to")) == names.key(holder)]
    held = [each for each in held if each.get("task")]
    chosen = [each for each in held if closing.may_act_on(store, caller, each) and "from_host" not in each]
    if not chosen:
        raise AgentmailError(f"{holder} has no open task that you may move; `agentmail pending` lists the tasks")
    if len(chosen) < len(held):
        store.warn(f"{holder} keeps {len(held) - len(chosen)} task(s) that others have sent")
    return chosen


def _new_holder(store: Store, caller: Caller, name: str, *, create: bool) -> str:
    if names.key(name) == caller.key:
        return caller.name
    target = roster.one_target(name)
    if target.everyone:
        raise AgentmailError("a task has one holder; name one agent")
    found = Roster(store, caller, Panes(store)).find(target.name, target.host, create=create)
    if found.host:
        raise AgentmailError(_ACROSS_HOSTS)
    return found.name


class _Move:
    def __init__(self, store: Store, caller: Caller, to: str) -> None:
        self._store, self._caller, self.to = store, caller, to
        self._team = Snapshot(store, looks=False)
        self._pasts: dict[tuple[str, str], _Past] = {}

    def past_of(self, task: Envelope) -> _Past:
        """Return what the new holder is told of the present one. It is the same for all tasks of one sender."""
        parties = party(self._store, task, "to"), party(self._store, task, "from")
        if parties not in self._pasts:
            self._pasts[parties] = self._find_past(names.key(parties[0]), task)
        return self._pasts[parties]

    def _find_past(self, key: str, task: Envelope) -> _Past:
        folder = self._team.folder_of(key)
        found = (work.find(self._store, folder, task) or Work(folder))._asdict() if folder else None
        given_at = parse_time(tasks.given_at(task)) or 0
        return _Past(found, self._team.last_words(key, since=given_at))

    def _check(self, task: Envelope) -> None:
        closing.check_party(self._store, self._caller, task, "move")
        if not task.get("task"):
            raise AgentmailError(f"#{task['id']} is a question, and only a task can be moved; ask another agent")
        if "from_host" in task or "to_host" in task:
            raise AgentmailError(_ACROSS_HOSTS)
        if names.key(party(self._store, task, "from")) == names.key(self.to):
            raise AgentmailError(f"#{task['id']} is from {self.to}, who can close it with `agentmail done` instead")

    def carry_out(self, chosen: list[Envelope]) -> list[Envelope]:
        store = self._store
        moving = [each for each in chosen if names.key(party(store, each, "to")) != names.key(self.to)]
        for task in moving:
            self._check(task)
        finder, threads = tracking.Finder(store), _threads(store, moving)
        found = {each["id"]: finder.find(each["id"]) for each in moving if not tasks.is_held(each)}
        given = [each for each in moving if each["id"] in found]
        begun = {each["id"]: each for each in given if tracking.may_be_known(found[each["id"]])}
        copies = [self._copy(each, found[each["id"]], threads, was_begun=each["id"] in begun) for each in given]
        taken = {each["id"]: names.key(party(store, each, "to")) for each in given}
        mail = [*self._orders_to_stop(list(begun.values())), *copies, *self._news_for_senders(moving)]
        task_changes.apply(store, [self._record(each, was_begun=each["id"] in begun) for each in moving], mail, taken)
        return [each.envelope for each in copies]

    def _record(self, task: Envelope, *, was_begun: bool) -> Envelope:
        earlier = typed.parse(list[str], task.get("moved_from")) or []
        moved: Envelope = task | {"to": self.to, "moved_from": [*earlier, names.key(party(self._store, task, "to"))]}
        moved["moved_at" if tasks.is_held(task) else "given_at"] = rfc3339(self._store.clock.time())
        if was_begun:
            moved.pop("expires_at", None)
        return moved

    def _copy(
        self, task: Envelope, found: Tracked | None, threads: dict[str, list[Envelope]], *, was_begun: bool
    ) -> Copy:
        whole = (found or tracking.from_its_record(self._store, task)).envelope
        kept = {name: value for name, value in whole.items() if name not in ("hops", "attempts", "replaces")}
        envelope = cast(Envelope, kept | {"to": self.to})
        if was_begun:
            envelope.pop("expires_at", None)
            past, earlier = self.past_of(task), typed.parse(list[Any], envelope.get("moved")) or []
            envelope["moved"] = [*earlier, {"from": party(self._store, task, "to"), "work": past.work}][-_HOLDERS_KEPT:]
            envelope["last_words"] = past.last_words
        if thread := _latest_that_fit([each for each in threads[message.thread_of(task)] if each["id"] != task["id"]]):
            envelope["thread_so_far"] = thread
        return Copy(Mailbox.of(self._store, self.to), envelope)

    def _by_party(self, moving: list[Envelope], side: message.Side) -> dict[str, list[Envelope]]:
        """Group the tasks by a party that is to be told, as the one who moves them is not."""
        grouped = defaultdict(list)
        for task in moving:
            grouped[party(self._store, task, side)].append(task)
        return {name: own for name, own in grouped.items() if names.key(name) != self._caller.key}

    def _orders_to_stop(self, begun: list[Envelope]) -> list[Copy]:
        orders = []
        for name, own in self._by_party(begun, "to").items():
            heading = f"Stop work on the following now, and leave your files as they are. {self._deed()}:"
            orders.append(task_changes.news(self._store, name, _listed(heading, own), own[0]))
        return list(map(task_changes.order_to_stop, orders))

    def _news_for_senders(self, moving: list[Envelope]) -> list[Copy]:
        grouped = self._by_party(moving, "from").items()
        told = [task_changes.news(self._store, name, _listed(f"{self._deed()}:", own), own[0]) for name, own in grouped]
        return [each._replace(envelope=each.envelope | {"quiet": True}) for each in told]

    def _deed(self) -> str:
        return f"{self._caller.name} has moved this work to {self.to}"


def _listed(heading: str, moved: list[Envelope]) -> str:
    return "\n".join([heading, *task_text.within_limit([f"- Task #{each['id']}: {each['payload']}" for each in moved])])


def _threads(store: Store, moving: list[Envelope]) -> dict[str, list[Envelope]]:
    """Return the mail in each of their threads, less agentmail's own, from one pass over the conversation."""
    threads: dict[str, list[Envelope]] = {message.thread_of(each): [] for each in moving}
    times = [0 if "thread" in each else parse_time(each["timestamp"]) or 0 for each in moving]
    for each in history.latest(store, history.Filter(since=min(times)), None) if moving else ():
        if each.envelope["from"] != names.MAILMAN:
            threads.get(message.thread_of(each.envelope), []).append(each.envelope)
    return threads


def _latest_that_fit(thread: list[Envelope]) -> list[dict[str, object]]:
    kept: list[dict[str, object]] = []
    room = _ROOM_FOR_THE_THREAD
    for each in reversed(thread):
        whole = display.payload_text(each)
        start = text.encode(whole)[:_LONGEST_OF_THE_THREAD].decode(errors="ignore")
        rest = "" if start == whole else f"… (`agentmail show {each['id']}` has the rest)"
        room -= len(text.encode(start + rest)) + 2 * start.count("\n") + 100
        if room < 0:
            note = f"(`agentmail log --thread {each['id']}` has this and the earlier ones.)"
            return [message.among(each, ("id", "from")) | {"payload": note}, *kept]
        kept.insert(0, message.among(each, ("id", "from")) | {"payload": start + rest})
    return kept

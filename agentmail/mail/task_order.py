"""Tasks that come after others, and what follows when a task ends."""

from collections import defaultdict
from collections.abc import Iterator

from agentmail import text
from agentmail.errors import AgentmailError, explain
from agentmail.identity import renames
from agentmail.mail import task_changes, task_text, tracking, unread
from agentmail.store import abort, archive, message, tasks
from agentmail.store.delivery import Copy
from agentmail.store.mailbox import HELD, Mailbox, held_tasks
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system.clock import rfc3339

MOST_BEFORE = 100
_ENDED = {"failed": "has failed", "recalled": "was recalled", "expired": "has expired", "replaced": "was withdrawn"}


def _line_of(store: Store, task_id: str) -> list[Envelope]:
    """Return a task's record, and that of each which has taken its place. One that is lost counts as recalled."""
    line: dict[str, Envelope] = {}
    following: object = task_id
    while message.is_id(following) and following not in line:
        lost: Envelope = {"id": following, "from": "", "to": "", "timestamp": "", "payload": "", "outcome": "recalled"}
        line[following] = tasks.load_any(store, following) or lost
        following = line[following].get("replaced_by")
    return list(line.values())


def before(store: Store, task: Envelope) -> list[Envelope]:
    """Return the records of the tasks that a held one comes after, each with its present `outcome`."""
    latest = [_line_of(store, each)[-1] for each in tasks.ids_in(task, "after")] if tasks.is_held(task) else []
    return list({each["id"]: each | {"outcome": tasks.outcome_of(store, each)} for each in latest}.values())


def ending_of(task: Envelope) -> str:
    """Say how one of `before` has ended without being done, or nothing."""
    return _ENDED.get(str(task["outcome"]), "")


def checked(store: Store, written: str, replaced: list[str]) -> list[str]:
    """Return the ids that a new task is to come after. It also takes the place of those in `replaced`."""
    ids = list(dict.fromkeys(map(tracking.checked_id, written.split(","))))
    if len(ids) > MOST_BEFORE:
        raise AgentmailError(f"a task can come after {MOST_BEFORE} others at most; nothing is sent")
    for each in ids:
        if not (task := tasks.load_any(store, each)) or not task.get("task"):
            raise AgentmailError(f"there is no task #{each}, so nothing is sent; `agentmail pending --all` lists them")
    seen: set[str] = set()
    unseen = [_line_of(store, each)[-1] for each in ids] if replaced else []
    while unseen:
        if (task := unseen.pop())["id"] in replaced:
            raise AgentmailError(f"a task that replaces #{task['id']} cannot also wait for it; nothing is sent")
        seen.add(task["id"])
        unseen += [each for each in before(store, task) if each["id"] not in seen]
    return ids


def inherited(store: Store, replaced: list[str]) -> list[str]:
    """Return the ids that those tasks came after. A task that takes their place comes after them too."""
    records = filter(None, (tasks.load_any(store, each) for each in replaced))
    ids = dict.fromkeys(each for record in records for each in tasks.ids_in(record, "after"))
    known = [each for each in ids if tasks.load_any(store, each)]  # `cleanup` leaves those that are still waited for
    return [each for each in known if _line_of(store, each)[-1]["id"] not in replaced]


def _held(store: Store) -> Iterator[tuple[str, Envelope | None]]:
    """Yield the file of each held task, oldest first, and its record."""
    for file in sorted(held_tasks(store).files()):
        yield file, tasks.load(store, message.id_in_name(file) or "")


def needed_ids(store: Store) -> set[str]:
    """Return the tasks that held ones wait for, and their answers. `cleanup` has to leave them."""
    earlier = (each for _, task in _held(store) if task for each in tasks.ids_in(task, "after"))
    records = [record for each in set(earlier) for record in _line_of(store, each)]
    return {str(each.get(field)) for each in records for field in ("id", "answer")}


def follow_up(store: Store, void: list[Envelope] | None = None) -> None:
    """Finish a change that was cut short, close these void records, and act on the tasks that are held.

    Each command that ends a task does this. The mailman and `pending` do it too, for one that was killed.
    """
    try:
        if (void or held_tasks(store).files() or task_changes.is_unfinished(store)) and abort.reason(store) is None:
            with task_changes.changing(store):
                _close_void(store, void or [])
                _release(store)
                _tell_what_stays_held(store)
    except (AgentmailError, OSError) as error:  # the caller's own change stands
        store.warn(f"the held tasks have to wait for the mailman or the next `agentmail pending`: {explain(error)}")


def _close_void(store: Store, void: list[Envelope]) -> None:
    finder = tracking.Finder(store)
    waiting = [found.destination for each in void if (found := finder.find(each["id"])) and found.file]
    for box in {each.folder: each for each in waiting if isinstance(each, Mailbox)}.values():
        unread.settle_expired(box)
    closing = []
    expired = defaultdict(list)
    for task in filter(None, (tasks.load(store, each["id"]) for each in void)):
        # Until it has a receipt, a reader may have taken it in time.
        may_be_read = not archive.receipt(store, task["id"]) and (found := finder.find(task["id"])) and found.file
        if (outcome := tasks.outcome_of(store, task)) and not may_be_read:
            closing.append(tasks.closed_as(store, task, outcome))
            if outcome == "expired" and task.get("task") and "from_host" not in task:
                expired[renames.party(store, task, "from")].append(task)
    mail = [task_changes.news(store, name, _of_expiry(own), own[0]) for name, own in expired.items()]
    task_changes.apply(store, closing, mail)


def _of_expiry(expired: list[Envelope]) -> str:
    lines = [f"Your task #{each['id']} expired before {each['to']} read it: {each['payload']}" for each in expired]
    advice = 'To send one again: `agentmail send NAME --task --replaces ID "TEXT"`.'
    return "\n".join([*task_text.within_limit(lines), advice])


def _release(store: Store) -> None:
    box, now = held_tasks(store), rfc3339(store.clock.time())
    records: list[Envelope] = []
    mail = []
    for file, task in _held(store):
        if task is None:  # it was closed while it was held
            if found := box.look(file):
                box.withdraw(found, file)
            continue
        earlier = before(store, task)
        is_ready = all(each["outcome"] == "done" for each in earlier) and not tasks.outcome_of(store, task)
        if is_ready and (envelope := box.load(file)):
            holder = renames.party(store, task, "to")
            answers = [_answer(store, each, message.LARGEST_PAYLOAD // len(earlier)) for each in earlier]
            records.append(task | {"to": holder, "given_at": now})
            mail.append(Copy(Mailbox.of(store, holder), envelope | {"to": holder, "answers": answers}))
    task_changes.apply(store, records, mail, {each["id"]: HELD for each in records})


def _answer(store: Store, task: Envelope, room: int) -> dict[str, object]:
    about: dict[str, object] = {"task": task["id"], "about": task["payload"]}
    found = tracking.find_or_none(store, str(task.get("answer")))
    if found is None:
        return about
    whole = about | message.among(found.envelope, ("id", "from", "payload", "work"))
    if len(text.json_line(whole)) <= room:
        return whole
    note = f"It is too long to repeat here; `agentmail show {found.envelope['id']}` has it."
    return about | message.among(found.envelope, ("id", "from")) | {"payload": note}


def _tell_what_stays_held(store: Store) -> None:
    records: list[Envelope] = []
    stuck: dict[str, list[tuple[Envelope, Envelope]]] = defaultdict(list)
    for task in filter(None, (task for _, task in _held(store))):
        told = tasks.ids_in(task, "told")
        if ended := [each for each in before(store, task) if ending_of(each) and each["id"] not in told]:
            records.append(task | {"told": [*told, *(each["id"] for each in ended)]})
            stuck[renames.party(store, task, "from")] += [(task, each) for each in ended]
    mail = [task_changes.news(store, name, _of_holds(pairs), pairs[0][0]) for name, pairs in stuck.items()]
    task_changes.apply(store, records, mail)


def _of_holds(pairs: list[tuple[Envelope, Envelope]]) -> str:
    lines = [
        f"Your task #{task['id']} for {task['to']} stays held, since #{ended['id']} {ending_of(ended)}: "
        f"{task['payload']}"
        for task, ended in pairs
    ]
    task, ended = pairs[0]
    advice = (
        f'A new task can take its place in the order: `agentmail send NAME --task --replaces {ended["id"]} "TEXT"`. '
        f"To drop the held one: `agentmail recall {task['id']}`."
    )
    return "\n".join([*task_text.within_limit(lines), advice])

"""Work that is open: tasks that are not done, and questions that are not answered."""

from contextlib import suppress
from typing import Any, cast

from agentmail.errors import AgentmailError
from agentmail.identity import sessions
from agentmail.identity.caller import Caller
from agentmail.identity.panes import Panes
from agentmail.identity.renames import party
from agentmail.mail import tracking
from agentmail.mail.sending import Draft, Sender
from agentmail.store import entries, names, tasks
from agentmail.store.entries import Entry
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system.clock import parse_time


class Pending(Envelope):
    state: str
    age: int


def kind(task: Envelope) -> str:
    return "task" if task.get("task") else "question"


def pending(store: Store) -> list[Pending]:
    """Return each open message whole, oldest first, with its parties' present names and its `age` in seconds."""
    found = []
    for task in tasks.still_open(store) if store.exists() else []:
        age = store.clock.time() - (parse_time(task["timestamp"]) or 0)
        with suppress(AgentmailError):  # it has just been closed and cleaned up
            present = {"from": party(store, task, "from"), "to": party(store, task, "to")}
            whole = tracking.find(store, task["id"]).as_object()
            found.append(cast(Pending, whole | present | {"age": max(0, round(age))}))
    return found


def closing(store: Store, caller: Caller, written: str, payload: Any = None) -> Draft:
    """Return the reply that closes a task or a question, if the caller may close it."""
    message_id = tracking.checked_id(written)
    task = tracking.open_task(store, message_id)
    sender, holder = party(store, task, "from"), party(store, task, "to")
    if caller.key not in (names.key(sender), names.key(holder), names.PERSON_KEY):
        raise AgentmailError(f"#{message_id} is between {sender} and {holder}; only they or the person can close it")
    if payload is None:
        payload = "Done." if caller.key == names.key(holder) else f"The {kind(task)} is closed, and needs no more work."
    return Draft([], payload, reply_to=message_id, done=True)


def _death(panes: Panes, key: str, entry: Entry, task: Envelope) -> str | None:
    """Say how the holder has left since the message was sent. Its sender was told of an earlier end by `send`."""
    has_left_before = entry.status == "offline" and str(entry.get("updated_at")) < str(task["timestamp"])
    return None if has_left_before else panes.why_gone(key, entry)


def tell_of_deaths(store: Store, panes: Panes) -> None:
    """Write to the sender of each open task whose holder has gone, once for each holder."""
    known = entries.load(store)
    for task in tasks.still_open(store):
        holder = party(store, task, "to")
        entry = known.get(names.key(holder))
        how = _death(panes, names.key(holder), entry, task) if entry and task.get("task") else None
        if entry is None or how is None:
            continue
        session = sessions.of(store, entry)
        mark = f"gone-{session.token if session else 'pane'}"
        if not tasks.is_marked(store, task["id"], mark):
            _write_to_sender(store, task, f"{holder} {how}", f"{task['id']} {mark}")
            tasks.mark(store, task["id"], mark)


def _write_to_sender(store: Store, task: Envelope, what: str, cause: str) -> None:
    news = (
        f"{what}, and has not done your task #{task['id']}: {task['payload']}\n"
        f"The next agent of that name is told of it. To close it instead, run `agentmail done {task['id']}`."
    )
    Sender(store, Caller(names.MAILMAN), counts_hops=False).send(Draft([], news, reply_to=task["id"], cause=cause))

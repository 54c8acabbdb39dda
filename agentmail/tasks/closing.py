"""Closing a task or a question with an answer."""

from typing import Any, cast

from agentmail.errors import AgentmailError
from agentmail.identity.caller import Caller
from agentmail.identity.panes import Panes
from agentmail.identity.renames import party
from agentmail.mail import task_changes, task_order, tracking
from agentmail.mail.roster import Target
from agentmail.mail.sending import Draft, Sender
from agentmail.store import intake, names, tasks
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.tasks import work


def open_task(store: Store, message_id: str) -> Envelope:
    """Return the record of a task or a question, or raise if that is not open."""
    task = tasks.load_any(store, message_id)
    outcome = task and tasks.outcome_of(store, task)
    if task is None or outcome:
        how = f" (its outcome is {outcome})" if outcome else ""
        raise AgentmailError(f"#{message_id} is not an open task{how}; `agentmail pending` lists those")
    return task


def may_act_on(store: Store, caller: Caller, task: Envelope) -> bool:
    return caller.key in (names.key(party(store, task, "from")), names.key(party(store, task, "to")), names.PERSON_KEY)


def check_party(store: Store, caller: Caller, task: Envelope, action: str) -> None:
    if may_act_on(store, caller, task):
        return
    sender, holder = party(store, task, "from"), party(store, task, "to")
    earlier = task.get("moved_from")
    if isinstance(earlier, list) and caller.key in earlier:
        raise AgentmailError(
            f"#{task['id']} was moved to {holder}, so stop work on it; "
            f'to say what you have done: agentmail send {holder} "TEXT"'
        )
    raise AgentmailError(f"#{task['id']} is between {sender} and {holder}; only they or the person can {action} it")


def close(
    sender: Sender, written: str, payload: Any = None, *, failed: bool = False, panes: Panes | None = None
) -> list[Envelope]:
    """Close it, and return the answer to each party that did not write it."""
    store, task_id = sender.store, tracking.checked_id(written)
    seen = tasks.load(store, task_id)
    if not (seen or task_changes.is_unfinished(store)):
        open_task(store, task_id)
    intake.prepare(store)
    found = _own_work(store, sender.caller, seen) if seen else {}  # git may be slow, so it is asked before the lock
    with task_changes.changing(store) as finished:
        sent = [each for each in finished if each.get("done") and each.get("reply_to") == task_id]
        if not (sent and sent[0]["from"] == sender.caller.name):
            sent = _answer(sender, open_task(store, task_id), payload, failed, found, panes)
        elif payload is not None and sent[0]["payload"] != payload:
            store.warn(f"you had answered #{task_id} already, so nothing new is sent")
    task_order.follow_up(store)
    return sent


def _own_work(store: Store, caller: Caller, task: Envelope) -> dict[str, Any]:
    is_the_holder = caller.key == names.key(party(store, task, "to")) != names.PERSON_KEY
    has_work = is_the_holder and task.get("task") and store.location.projects
    found = work.find(store, store.location.projects[0], task) if has_work else None
    return found._asdict() if found else {}


def _answer(
    sender: Sender, task: Envelope, payload: Any, failed: bool, found: dict[str, Any], panes: Panes | None
) -> list[Envelope]:
    store, caller = sender.store, sender.caller
    check_party(store, caller, task, "close")
    holder = party(store, task, "to")
    is_the_holder = caller.key == names.key(holder)
    if is_the_holder and tasks.is_held(task):
        raise AgentmailError(f"#{task['id']} has not been given to you yet, since it comes after other tasks")
    if payload is None and is_the_holder:
        payload = "Failed." if failed else "Done."
    elif payload is None:
        payload = f"The {'task' if task.get('task') else 'question'} is closed, and needs no more work."
    draft = Draft([], payload, reply_to=task["id"], done=True)
    is_the_sender = caller.key == names.key(party(store, task, "from"))
    copies = [] if is_the_sender and not is_the_holder else sender.compose(draft, panes)
    copies += [] if is_the_holder else sender.compose(_for_the_holder(store, task, draft), panes)
    outcome = "failed" if failed else "done"
    about = {"about": task["payload"], "outcome": outcome} | ({"work": found} if found else {})
    answers = [each._replace(envelope=each.envelope | cast(Envelope, about)) for each in copies]
    task_changes.apply(store, [tasks.closed_as(store, task, outcome, answers[0].envelope["id"])], answers)
    return [each.envelope for each in answers]


def _for_the_holder(store: Store, task: Envelope, draft: Draft) -> Draft:
    """Word a close by another. It is urgent if the holder may be at work, and quiet if it has never had the task."""
    holder, host = party(store, task, "to"), str(task.get("to_host") or "")
    target = Target(holder.removesuffix(f"@{host}"), host=host) if host else Target(holder)
    is_held = tasks.is_held(task)
    may_be_at_work = task.get("task") and not is_held and tracking.may_be_known(tracking.find(store, task["id"]))
    return draft._replace(to=[target], create=True, urgent=bool(may_be_at_work), quiet=is_held)

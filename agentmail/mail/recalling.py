"""Taking a message back, or putting another in its place. A task is closed by either."""

from collections.abc import Callable
from contextlib import nullcontext

from agentmail.errors import AgentmailError
from agentmail.identity import renames
from agentmail.identity.caller import Caller
from agentmail.mail import task_changes, task_order, tracking
from agentmail.store import names, tasks
from agentmail.store.delivery import Copy
from agentmail.store.destination import Tracked
from agentmail.store.message import Envelope
from agentmail.store.store import Store


def recall(store: Store, caller: Caller, written: str) -> Tracked:
    """Withdraw a message. Raises AlreadyRead if it is too late."""
    task = tasks.load(store, tracking.checked_id(written))
    with task_changes.changing(store) if task else nullcontext():
        found = tracking.recall(store, caller, written)
    if task:
        task_order.follow_up(store, [task])
    return found


def replace(
    store: Store, caller: Caller, written: str, send: Callable[[], list[Envelope]], answer: Callable[[str, str], Copy]
) -> list[Envelope]:
    """Send, and then withdraw the messages with these ids. `answer` words the close of a task for its holder."""
    ids = [tracking.checked_id(each) for each in written.split(",")]
    has_a_task = any(tasks.load_any(store, each) for each in ids)
    # Under the lock, nobody takes a task for recalled before it is on record as replaced.
    with task_changes.changing(store) if has_a_task else nullcontext():
        sent = send()
        for each in ids:
            task = tasks.load_any(store, each) if has_a_task else None
            was_unread = _withdraw(store, caller, each, is_a_task=bool(task and task.get("task")))
            if task and task.get("task"):
                _close(store, task, sent, None if was_unread else answer)
    return sent


def _withdraw(store: Store, caller: Caller, message_id: str, *, is_a_task: bool) -> bool:
    try:
        tracking.recall(store, caller, message_id)
    except AgentmailError as error:
        if not is_a_task:
            store.warn(f"{error}; its replacement was sent")
        return False
    return True


def _close(store: Store, task: Envelope, sent: list[Envelope], answer: Callable[[str, str], Copy] | None) -> None:
    holder = names.key(renames.party(store, task, "to"))
    own = [each for each in sent if names.key(str(each["to"])) == holder]
    successor = (own or sent)[0]
    mail = []
    if not task.get("outcome"):
        task = tasks.closed_as(store, task, "replaced")
        if answer and (not own or "to_host" in task):  # another host closes its record only for an answer
            words = f"Stop work on this task: #{successor['id']}, for {successor['to']}, has replaced it."
            copy = answer(task["id"], words)
            envelope = copy.envelope | {"outcome": "replaced", "about": task["payload"]}
            mail.append(task_changes.order_to_stop(copy._replace(envelope=envelope)))
    task_changes.apply(store, [task | {"replaced_by": successor["id"] if successor.get("task") else None}], mail)

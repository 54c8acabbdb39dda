"""Changing tasks so that a kill or a race loses nothing, and leaves no task with two holders.

Changes take turns by one lock. Each is written whole to `tasks/change` before its first step, and every step can be
repeated. Whoever takes the lock next finishes a change that was cut short.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

from agentmail.mail.addressed import Addressed, local_box
from agentmail.remote import outbox
from agentmail.store import archive, delivery, message, names, tasks
from agentmail.store.delivery import Copy
from agentmail.store.mailbox import HELD, Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files, typed

_PLACE = (tasks.FOLDER, "change")


class _Change(NamedTuple):
    records: list[dict[str, Any]]
    mail: list[Addressed]
    taken: dict[str, str]
    """The label of the folder that each task leaves, by its id. The same id is among the mail, for its new holder."""

    @property
    def is_whole(self) -> bool:
        has_places = all(names.is_key(label) or label == HELD for label in self.taken.values())
        has_ids = all(message.is_id(each.get("id")) for each in self.records)
        return has_places and has_ids and all(each.is_whole for each in self.mail)


def is_unfinished(store: Store) -> bool:
    return store.has(store.path(*_PLACE))


@contextmanager
def changing(store: Store) -> Iterator[list[Envelope]]:
    """Hold the lock. Yield the mail of a change that had been cut short, and is now finished."""
    with store.lock("tasks"):
        data = files.read_if_there(store.path(*_PLACE), 2**31)
        change = typed.decode(_Change, data)
        if change and change.is_whole:
            _carry_out(store, change, is_a_repeat=True)
        elif data is not None:
            store.warn(f"{store.path(*_PLACE)} was damaged, and is removed; `agentmail pending` shows what is open")
            files.remove(store.path(*_PLACE))
        yield [cast(Envelope, each.fields) for each in change.mail] if change else []


def apply(
    store: Store, records: list[Envelope], mail: Sequence[Copy] = (), taken: dict[str, str] | None = None
) -> None:
    """Take tasks out of their folders, deliver mail, and save records. The caller is inside `changing`."""
    if not (records or mail):
        return
    for folder in {each.destination.folder: each.destination for each in mail}.values():
        folder.make()  # a mailbox that cannot be had must not leave a change that nobody can finish
    addressed = [Addressed(each.destination.label, dict(each.envelope)) for each in mail]
    change = _Change([dict(each) for each in records], addressed, taken or {})
    store.save(_PLACE, change, durable=True)
    files.sync_folder(store.path(tasks.FOLDER))
    _carry_out(store, change, is_a_repeat=False)


def _carry_out(store: Store, change: _Change, *, is_a_repeat: bool) -> None:
    for label in set(change.taken.values()):
        local_box(store, label).remove({each for each, source in change.taken.items() if source == label})
    for label, fields in change.mail:
        receipt = archive.receipt(store, fields["id"]) if fields["id"] in change.taken else None
        if receipt and not (is_a_repeat and receipt.mailbox == label):
            archive.forget(store, fields["id"])
    copies = [each.copy(store) for each in change.mail]
    delivery.deliver(store, [each for each in copies if not (is_a_repeat and delivery.has_arrived(each))])
    tasks.save(store, cast(list[Envelope], change.records))
    files.remove(store.path(*_PLACE))
    files.sync_folder(store.path(tasks.FOLDER))  # a change that came back after a power cut would undo later ones
    if any("to_host" in each.envelope for each in copies):
        outbox.ring(store)


def news(store: Store, name: str, words: str, about: Envelope) -> Copy:
    """Return a message from agentmail itself for an agent of this store, in the thread of a task."""
    envelope = message.compose(names.MAILMAN, name, words, store.clock.time())
    return Copy(Mailbox.of(store, name), envelope | {"reply_to": about["id"], "thread": message.thread_of(about)})


def order_to_stop(copy: Copy) -> Copy:
    """Return the copy so marked that it comes at its reader's next tool call or prompt, and starts no turn."""
    return copy._replace(envelope=copy.envelope | {"urgent": True, "quiet": True})

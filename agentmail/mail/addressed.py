"""A copy of a message as it stands on record, until it is known to have been delivered."""

from typing import Any, NamedTuple, cast

from agentmail.remote.outbox import Outbox
from agentmail.remote.relay_settings import is_label
from agentmail.store import message, names
from agentmail.store.delivery import Copy
from agentmail.store.mailbox import HELD, Mailbox, held_tasks
from agentmail.store.message import Envelope
from agentmail.store.store import Store


class Addressed(NamedTuple):
    label: str
    """A mailbox's key, or an outbox's TEAM/HOST."""
    fields: dict[str, Any]

    @property
    def is_whole(self) -> bool:
        is_an_outbox = self.label.count("/") == 1 and all(map(is_label, self.label.split("/")))
        has_parties = all(self.fields.get(side) for side in ("from", "to"))
        has_a_place = names.is_key(self.label) or self.label == HELD or is_an_outbox
        return has_a_place and has_parties and message.is_id(self.fields.get("id"))

    def copy(self, store: Store, **more: object) -> Copy:
        box = Outbox(store, *self.label.split("/")) if "/" in self.label else local_box(store, self.label)
        return Copy(box, cast(Envelope, self.fields | more))


def local_box(store: Store, label: str) -> Mailbox:
    return held_tasks(store) if label == HELD else Mailbox(store, label)

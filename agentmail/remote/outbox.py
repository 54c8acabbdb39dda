"""Mail for other hosts. The sender's copy moves from folder to folder as the message gets further."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from agentmail.errors import AgentmailError, BadMessage
from agentmail.remote import bundles, hosts, links
from agentmail.remote.hosts import FOLDER
from agentmail.remote.relay_settings import is_label
from agentmail.store import archive, message, names, order
from agentmail.store.destination import Destination, Tracked
from agentmail.store.folder import MessageFolder
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.lock import Lock

FOR_A_HOST = 5.0
"""How long a receipt from a connected host is waited for."""
BELL = "outbox.bell"
_RECALL = "-recall.json"

WAITING = "outbox"
"""It has certainly not left this machine."""
LEAVING = "leaving"
"""The server may have it."""
ON_SERVER = "server"
DELIVERED = "delivered"
"""It is in the far mailbox. Once it has left that, the copy goes to the archive."""
STAGES = (WAITING, LEAVING, ON_SERVER, DELIVERED)
UNSENT = (WAITING, LEAVING)


class RelayFolder(MessageFolder):
    """A folder of messages under `relay/`, which no agent reads."""

    def __init__(self, store: Store, key: str, *parts: str) -> None:
        self._parts = (FOLDER, *parts)
        super().__init__(store, key, store.path(*self._parts))
        self._made = False

    def make(self) -> None:
        if not (self._made and files.is_folder(self.folder)):
            self.store.folder(*self._parts, durable=True)
            self._made = True


class Outbox(RelayFolder, Destination):
    """The mail for one host, at one stage."""

    def __init__(self, store: Store, team: str, host: str, stage: str = WAITING) -> None:
        super().__init__(store, names.key(f"@{host}"), names.key(team), stage, names.key(host))
        self.team, self.host, self.stage = team, host, stage
        self.label = f"{team}/{host}"

    def at(self, stage: str) -> "Outbox":
        return Outbox(self.store, self.team, self.host, stage)

    def read(self, file: str) -> message.Envelope:
        if (envelope := message.parse(self.line(file), self.key, file))["id"] != _id_of(file):
            raise BadMessage("it does not hold the message that its name says")
        return envelope

    def line(self, file: str) -> bytes:
        """The message as it is stored. Its file may be a bundle, which holds others too."""
        return bundles.line_of(files.read(self.path(file), message.LARGEST_FILE), _id_of(file))

    def settle(self, file: str, state: str, at: float) -> None:
        """Move the copy to the archive."""
        with self.store.staged(self.line(file), durable=False) as alone:
            archive.keep(self.store, alone, self.key, file, _id_of(file), state, at)
        files.remove(self.path(file))
        files.wait_until_gone(self.path(file))

    def move(self, moving: Iterable[str], stage: str) -> None:
        """Not synced: after a power cut the mail is sent again, and the far host drops it."""
        (target := self.at(stage)).make()
        for file in moving:
            with suppress(FileNotFoundError):
                files.replace(self.path(file), target.path(file))

    def by_id(self) -> dict[str, str]:
        return {_id_of(file): file for file in self.files()}

    def holds(self, message_id: str) -> bool:
        """Tell whether the message is at any stage."""
        return any(message_id in self.at(stage).by_id() for stage in STAGES)

    def look(self, file: str) -> Tracked | None:
        """Find the message at this stage or a later one, since it may have moved on after it was listed."""
        if is_recall(file):
            return None
        for stage in STAGES[STAGES.index(self.stage) :]:
            with suppress(BadMessage, OSError):
                return self.at(stage)._track(file)
        return None

    def _track(self, file: str) -> Tracked:
        envelope = self.read(file)
        grace = 0 if self.stage == WAITING else FOR_A_HOST  # it may have been read at the last moment
        if message.is_expired(envelope, self.store.clock.time() - grace):
            return Tracked(envelope, "expired", str(envelope["expires_at"]), self, file)
        where = WAITING if self.stage in UNSENT else self.stage
        return Tracked(envelope, "unread", None, self, file, where)

    def withdraw(self, found: Tracked, file: str) -> None:
        """Settle the message if it is still waiting. After that only its host can say, and this raises until it has."""
        waiting = self.at(WAITING)
        with lock(self.store):
            if self.store.has(waiting.path(file)):
                waiting.settle(file, found.state_once_withdrawn, self.store.clock.time())
                waiting.sync()
                return
        if found.state != "expired":
            waiting._ask_back(found.envelope)
            self._wait_for_receipt(found.envelope["id"])

    def _wait_for_receipt(self, message_id: str) -> None:
        deadline = time.monotonic() + FOR_A_HOST
        while not archive.receipt(self.store, message_id) or self.holds(message_id):
            if time.monotonic() > deadline or not self._can_answer():
                raise AgentmailError(
                    f"message #{message_id} has left for the host {self.host}, which has not answered; "
                    f"a recall follows it, and `agentmail show {message_id} --wait` tells whether that came in time"
                )
            time.sleep(0.02)

    def _can_answer(self) -> bool:
        if self.team != links.TEAM:
            return hosts.connected(self.store, self.host) is not None
        link = links.of_or_none(self.store).get(self.host)
        return link is not None and not link.trouble(self.store)

    def _ask_back(self, original: message.Envelope) -> None:
        """Queue a request that follows the message, and has the far host recall it."""
        request = message.compose(str(original["from"]), str(original["to"]), "recall", self.store.clock.time())
        request |= {"to_host": self.host, "recalls": original["id"]}
        with self.store.staged(message.dump(request)) as staged:
            self.move_in(staged, order.file_names(self.store, [request])[0].removesuffix(".json") + _RECALL)
        self.sync()
        ring(self.store)


def _id_of(file: str) -> str:
    return message.id_in_name(file.removesuffix(_RECALL)) or ""


def is_recall(file: str) -> bool:
    """Whether the file is no message, but a request to take one back."""
    return file.endswith(_RECALL)


def _named_in(store: Store, *parts: str) -> list[str]:
    found = map(names.from_key, files.names_in(store.path(FOLDER, *parts)))
    return sorted(filter(is_label, found))


def teams(store: Store) -> list[str]:
    return _named_in(store)


def boxes(store: Store, stages: Iterable[str] = STAGES, team: str | None = None) -> list[Outbox]:
    """In the order that mail moves, so that a search through them misses none."""
    return [
        Outbox(store, each, host, stage)
        for each in ([team] if team else teams(store))
        for stage in stages
        for host in _named_in(store, names.key(each), stage)
    ]


def unsent(store: Store, team: str | None = None) -> dict[str, list[str]]:
    """By host, the files that the server has yet to accept."""
    found: dict[str, set[str]] = {}
    for box in boxes(store, UNSENT, team):
        found.setdefault(box.host, set()).update(box.files())
    return {host: sorted(waiting) for host, waiting in found.items() if waiting}


def lock(store: Store) -> Lock:
    """Held to take mail out of WAITING, so that it is either recalled or forwarded."""
    return store.lock("outbox")


def ring(store: Store) -> None:
    """Tell the mailman, which also looks by itself. It removes the bell, so a burst of mail makes few events."""
    with suppress(OSError):
        files.write(store.path(BELL), b"", how=os.O_EXCL, durable=False)

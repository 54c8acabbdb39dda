"""A team's streams on the server, and the few things that a host does with them.

A host takes the oldest parcel addressed to it, and deletes it once the contents are on its disk: that is the
acknowledgement. It needs no consumer, so nothing can be redelivered out of order, a restart waits for no timeout, and
a host that vanishes leaves no state behind.
"""

import json
import math
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from nats.aio.msg import Msg
from nats.errors import NoRespondersError
from nats.js import api
from nats.js.errors import APIError, NotFoundError, ServiceUnavailableError

from agentmail.errors import BadMessage
from agentmail.relay import faults, wire
from agentmail.relay.connection import Connection
from agentmail.remote.relay_settings import RelaySettings
from agentmail.store import message, names

MAIL, RECEIPTS, HOSTS = "mail", "receipts", "hosts"
KEPT_FOR = 7 * 86400
"""Receipts and heartbeats. Mail is kept until it is taken."""
_LIMITS: dict[str, dict[str, Any]] = {
    MAIL: {"discard": api.DiscardPolicy.NEW},
    RECEIPTS: {"max_age": KEPT_FOR},
    HOSTS: {"max_age": KEPT_FOR, "max_msgs_per_subject": 1},
}
_LARGEST_PARCEL = 256 * 1024
# JetStream's own numbers for its errors.
_NO_MESSAGE, _NAME_IN_USE, _NOT_CLUSTERED, _NOT_DELETED = 10037, 10058, 10074, (10043, 10057)
_NOT_ENABLED = (None, 10039, 10076)
_NEEDS_MAX_BYTES, _TOO_LARGE = 10113, 10054
_NO_ROOM_FOR_THE_STREAM = (10002, 10023, 10047, 10122)
# For an account that demands a size for each stream: the most that we ask, and the part of the account's room.
_SIZES = {MAIL: (2**28, 1 / 2), RECEIPTS: (2**25, 1 / 8), HOSTS: (2**23, 1 / 16)}
_SMALLEST_STREAM = 2**16
_OVERHEAD = 512  # what the server stores beside a parcel


class Parcel(NamedTuple):
    stream: str
    sequence: int
    origin: str
    data: bytes
    at: float
    """When the server stored it, by the server's clock."""


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def _or_no_limit(limit: int | None) -> float:
    return limit if limit and limit > 0 else math.inf


def _origin(subject: str | None) -> str:
    return names.from_key((subject or "").rpartition(".")[2])


class TeamStreams:
    def __init__(self, connection: Connection, settings: RelaySettings, patience: float) -> None:
        self.url, self._client, self._patience = connection.url, connection.client, patience
        self._jetstream = self._client.jetstream(timeout=patience)
        self._team, self._host, self._replicas = names.key(settings.team), settings.host, settings.replicas
        self.room = min(_LARGEST_PARCEL, self._client.max_payload - 256)  # the server's limit counts headers too
        self.mail_room = self.room
        """How much mail may share a parcel, within the limits of the stream too."""

    def _stream(self, kind: str) -> str:
        return f"agentmail-{kind}-{self._team}"

    def _subject(self, kind: str, *rest: str) -> str:
        return ".".join(["agentmail", self._team, kind, *(each if each == "*" else names.key(each) for each in rest)])

    async def check(self) -> None:
        """Raises unless JetStream is there. Changes nothing."""
        try:
            await self._jetstream.account_info()
        except ServiceUnavailableError as error:
            if error.err_code in _NOT_ENABLED:
                raise faults.no_jetstream(self.url) from None
            raise

    async def prepare(self) -> None:
        """Make the streams that are missing. One that is there stays as its keeper has set it."""
        await self.check()
        for kind in _LIMITS:
            try:
                await self._jetstream.stream_info(self._stream(kind))
            except NotFoundError:
                await self._make(kind, self._replicas or 3)
        await self._measure()

    async def _account_room(self, replicas: int) -> float:
        """Return how many bytes the account may keep in streams with so many replicas."""
        account = await self._jetstream.account_info()
        tier = (account.tiers or {}).get(f"R{replicas}")
        most = tier.limits.max_storage if tier else account.limits.max_storage
        return most / replicas if most > 0 else math.inf

    async def _measure(self) -> tuple[float, int]:
        """Set `mail_room`. Return how many bytes the mail's stream can hold, and how many parcels it has now."""
        stream = await self._jetstream.stream_info(self._stream(MAIL))
        account_room = await self._account_room(stream.config.num_replicas or 1)
        capacity = min(_or_no_limit(stream.config.max_bytes), account_room)
        self.mail_room = int(min(self.room, capacity / 2, _or_no_limit(stream.config.max_msg_size)))
        return capacity, stream.state.messages

    async def _make(self, kind: str, replicas: int, size: int | None = None) -> None:
        subjects = [f"{self._subject(kind)}.>"]
        try:
            await self._jetstream.add_stream(
                name=self._stream(kind), subjects=subjects, num_replicas=replicas, max_bytes=size, **_LIMITS[kind]
            )
        except APIError as error:
            if error.err_code == _NOT_CLUSTERED and not self._replicas and replicas > 1:
                await self._make(kind, 1)
            elif error.err_code == _NEEDS_MAX_BYTES and size is None:
                most, share = _SIZES[kind]
                await self._make(kind, replicas, int(min(most, share * await self._account_room(replicas))))
            elif error.err_code in _NO_ROOM_FOR_THE_STREAM and size and size > _SMALLEST_STREAM:
                await self._make(kind, replicas, size // 2)
            elif error.err_code != _NAME_IN_USE:
                raise faults.refused(self.url, str(error.description)) from None

    async def _publish(self, subject: str, data: bytes) -> int:
        """Return its number in the stream."""
        try:
            return (await self._jetstream.publish(subject, data, timeout=self._patience)).seq
        except APIError as error:
            fault = faults.too_large if error.err_code == _TOO_LARGE else faults.refused
            raise fault(self.url, str(error.description)) from None

    async def _first(self, kind: str, subject: str, after: int = 0) -> Parcel | None:
        try:
            found = await self._jetstream.get_msg(self._stream(kind), after + 1, subject, next=True)
        except NotFoundError as error:
            if error.err_code != _NO_MESSAGE:
                raise
            return None
        at = found.time.timestamp() if found.time else 0
        return Parcel(kind, found.seq or 0, _origin(found.subject), found.data or b"", at)

    async def put(self, kind: str, host: str, data: bytes) -> None:
        """Returns once the server has stored the parcel. One that is refused leaves no parts behind."""
        parts: list[int] = []
        last = data
        try:
            if len(data) > self.room:
                digest = _digest(data)
                for number, start in enumerate(range(0, len(data), self.room)):
                    subject = self._subject(kind, host, digest, str(number))
                    parts.append(await self._publish(subject, data[start : start + self.room]))
                last = wire.pointer(digest, len(parts))
            await self._publish(self._subject(kind, host, self._host), last)
        except faults.Refused:
            for sequence in parts:
                await self._delete(kind, sequence)
            if kind == MAIL:
                await self._check_size(len(data), has_filled_it=bool(parts))
            raise
        await self._client.publish(self._subject("bell", host), kind.encode())

    async def _check_size(self, size: int, *, has_filled_it: bool) -> None:
        """Raise if a parcel cannot fit an empty stream. The server tells nobody its own limit, so a try has to."""
        capacity, stored = await self._measure()
        if size + _OVERHEAD > capacity or (has_filled_it and not stored):
            raise faults.too_large(self.url, f"{size} bytes are more than it has room for")

    async def take(self, kind: str) -> Parcel | None:
        """The oldest parcel for this host, which stays on the server."""
        return await self._first(kind, self._subject(kind, self._host, "*"))

    async def contents(self, parcel: Parcel) -> bytes | None:
        """None if its parts have gone, as they do when an earlier copy of it is acknowledged."""
        if (pointer := wire.pointed_at(parcel.data)) is None:
            return parcel.data
        whole = bytearray()
        for number in range(pointer[1]):
            subject = self._subject(parcel.stream, self._host, pointer[0], str(number))
            if (part := await self._first(parcel.stream, subject)) is None:
                return None
            if len(whole := whole + part.data) > message.LARGEST_FILE:
                raise BadMessage(message.TOO_LARGE)
        return bytes(whole) if _digest(bytes(whole)) == pointer[0] else None

    async def acknowledge(self, parcel: Parcel) -> None:
        with suppress(BadMessage):
            if pointer := wire.pointed_at(parcel.data):
                while part := await self._first(
                    parcel.stream, self._subject(parcel.stream, self._host, pointer[0], "*")
                ):
                    await self._delete(part.stream, part.sequence)
        await self._delete(parcel.stream, parcel.sequence)

    async def _delete(self, kind: str, sequence: int) -> None:
        # The client's own call has the server overwrite the bytes first, which is slow.
        request = json.dumps({"seq": sequence, "no_erase": True}).encode()
        subject = f"{api.DEFAULT_PREFIX}.STREAM.MSG.DELETE.{self._stream(kind)}"
        error = json.loads((await self._client.request(subject, request, self._patience)).data).get("error")
        if error and not (error.get("err_code") in _NOT_DELETED and "found" in error.get("description", "")):
            raise faults.refused(self.url, str(error.get("description")))

    async def holds_mail_for(self, host: str) -> bool:
        """From us."""
        return await self._first(MAIL, self._subject(MAIL, host, self._host)) is not None

    async def show(self, heartbeat: wire.Heartbeat) -> None:
        await self._publish(self._subject(HOSTS, self._host), wire.heartbeat_parcel(heartbeat))

    async def heartbeats(self) -> AsyncIterator[Parcel]:
        """Each host's latest, oldest first."""
        sequence = 0
        while found := await self._first(HOSTS, self._subject(HOSTS, "*"), sequence):
            sequence = found.sequence
            yield found

    async def listen(self, on_bell: Callable[[str], None], on_heartbeat: Callable[[str, bytes], None]) -> None:
        async def bell(rung: Msg) -> None:
            on_bell(rung.data.decode(errors="replace"))

        async def heartbeat(shown: Msg) -> None:
            on_heartbeat(_origin(shown.subject), shown.data)

        await self._client.subscribe(self._subject("bell", self._host), cb=bell)
        await self._client.subscribe(self._subject(HOSTS, "*"), cb=heartbeat)

    async def answer_to_name(self, answer: Callable[[bytes], bytes]) -> None:
        async def called(call: Msg) -> None:
            await self._client.publish(call.reply or self._subject("nobody"), answer(call.data))

        await self._client.subscribe(self._subject("name", self._host), cb=called)

    async def call_own_name(self, words: bytes) -> bytes | None:
        """The answer of another connection that goes by this host's name. A dead one of our own gives none."""
        with suppress(NoRespondersError, TimeoutError):
            return (await self._client.request(self._subject("name", self._host), words, 1)).data
        return None

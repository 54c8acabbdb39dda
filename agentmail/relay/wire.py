"""What travels between hosts. Nothing here does I/O, and nothing that arrives is trusted.

A parcel is JSON lines: a header with the version, then an item a line. Its subject says who sent it. It has up to
500 items in 256 KiB, or in the server's `max_payload` if that is less, and a larger message goes in parts.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

from agentmail import text
from agentmail.errors import AgentmailError, BadMessage
from agentmail.remote import bundles
from agentmail.store import entries, message, names
from agentmail.store.message import Envelope
from agentmail.system import typed
from agentmail.system.clock import parse_time
from agentmail.wake import activity

VERSION = 1
HEADER = b'{"v": %d}\n' % VERSION
MOST_ITEMS = 500
STORED = "stored"
REFUSED = "refused"
_STATES = (STORED, "read", "recalled", "expired", REFUSED)
_LONGEST_STAY = 3600


class HostReceipt(NamedTuple):
    id: str
    state: str
    at: str
    why: str = ""


class Heartbeat(NamedTuple):
    """A host's word on itself."""

    agents: dict[str, str]
    good_for: float
    """Seconds. None at all is a goodbye."""
    details: dict[str, dict[str, str]] = {}  # noqa: RUF012
    """What each agent is doing."""


def pack(lines: Iterable[bytes], room: int) -> Iterator[list[bytes]]:
    """Group lines into parcels of at most `room` bytes. A longer line gets one to itself."""
    return bundles.grouped(lines, room - len(HEADER), MOST_ITEMS)


def parcel(lines: Iterable[bytes]) -> bytes:
    return HEADER + b"".join(lines)


def pointer(digest: str, parts: int) -> bytes:
    """Stands for a parcel that went ahead in parts."""
    return typed.dump({"v": VERSION, "digest": digest, "parts": parts})


def item(line: bytes) -> dict[str, Any]:
    try:
        fields = message.parse_json(line.decode(), message.DEEPEST + 1)
    except UnicodeError:
        raise BadMessage("not UTF-8 text") from None
    if not isinstance(fields, dict):
        raise BadMessage("not a JSON object")
    return fields


def _header(data: bytes) -> dict[str, Any]:
    header = item(data.partition(b"\n")[0])
    if header.get("v") != VERSION:
        version = text.json_line(header.get("v"))[:20]
        raise BadMessage(f"it has version {version}, and this agentmail reads {VERSION}; upgrade agentmail")
    return header


def pointed_at(data: bytes) -> tuple[str, int] | None:
    """The digest and the number of parts, if this is a pointer."""
    if "parts" not in (header := _header(data)):
        return None
    digest, parts = header.get("digest"), header["parts"]
    if not (isinstance(digest, str) and len(digest) == 32 and digest.isascii() and digest.isalnum()):
        raise BadMessage("its parts have no name")
    if type(parts) is not int or not 0 < parts <= 10_000:
        raise BadMessage("its parts have no number")
    return digest, parts


def lines(data: bytes) -> list[bytes]:
    _header(data)
    return [line for line in data.split(b"\n")[1:] if line]


def _name(fields: dict[str, Any], side: str) -> str:
    if not isinstance(name := fields.get(side), str):
        raise BadMessage(f'"{side}" is not a name')
    try:
        return names.checked(name)
    except AgentmailError as error:
        raise BadMessage(str(error)) from None


def arriving(fields: dict[str, Any], origin: str) -> Envelope:
    """The envelope as it is stored here. Whatever it claims, it is from an agent of the host that sent it."""
    if not message.is_id(fields.get("id")):
        raise BadMessage("it has no id")
    if "payload" not in fields:
        raise BadMessage("it has no payload")
    message.check_payload(fields["payload"])
    for name in ("timestamp", "expires_at") if "expires_at" in fields else ("timestamp",):
        if not (isinstance(fields.get(name), str) and (parse_time(fields[name]) or 1e12) < 1e11):
            raise BadMessage(f'"{name}" is not a time')
    for name in ("reply_to", "thread", "recalls"):
        if name in fields and not message.is_id(fields[name]):
            raise BadMessage(f'"{name}" is not an id')
    if type(fields.get("hops", 0)) is not int:
        raise BadMessage('"hops" is not a number')
    envelope = fields | {"from": f"{_name(fields, 'from')}@{origin}", "from_host": origin}
    if isinstance(to := fields.get("to"), str):
        envelope["to"] = to.removesuffix(f"@{envelope.pop('to_host', '')}")
    _name(envelope, "to")
    return cast(Envelope, envelope)


def receipt(line: bytes) -> HostReceipt:
    fields = item(line)
    if not (message.is_id(fields.get("id")) and fields.get("state") in _STATES and parse_time(fields.get("at"))):
        raise BadMessage("not a receipt")
    return HostReceipt(fields["id"], fields["state"], str(fields["at"]), str(fields.get("why", ""))[:200])


def receipt_line(each: HostReceipt) -> bytes:
    return typed.dump({name: value for name, value in each._asdict().items() if value})


def heartbeat_parcel(own: Heartbeat) -> bytes:
    return parcel([typed.dump(own)])


def heartbeat(data: bytes) -> Heartbeat:
    fields = item(b"".join(lines(data)))
    agents, good_for = fields.get("agents"), fields.get("good_for")
    if not isinstance(agents, dict) or not isinstance(good_for, int | float):
        raise BadMessage("not a host's heartbeat")
    listed = {
        _name({"agent": name}, "agent"): said if said in entries.STATUSES else "" for name, said in agents.items()
    }
    return Heartbeat(listed, max(0, min(good_for, _LONGEST_STAY)), _details(fields.get("details"), listed))


def _details(told: object, agents: dict[str, str]) -> dict[str, dict[str, str]]:
    """Keep the short texts about listed agents whose state is one that we know."""
    found = {}
    for name, fields in told.items() if isinstance(told, dict) else ():
        if name in agents and isinstance(fields, dict) and fields.get("state") in activity.STATES:
            found[name] = {field: value[:300] for field, value in fields.items() if isinstance(value, str)}
    return found

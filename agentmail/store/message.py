"""A message: its envelope, its limits, its id and its file name."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Required, TypedDict, TypeGuard, cast

from agentmail import text
from agentmail.errors import BadMessage
from agentmail.system import typed
from agentmail.system.clock import parse_time, rfc3339

if TYPE_CHECKING:
    Envelope = TypedDict(
        "Envelope",
        {
            "id": Required[str],
            "from": Required[object],
            "to": Required[object],
            "timestamp": Required[object],
            "payload": Required[object],
            "reply_to": object,
            "thread": object,
            "replaces": object,
            "recalls": object,
            "urgent": object,
            "quiet": object,
            "task": object,
            "done": object,
            "awaits_reply": object,
            "expires_at": object,
            "hops": object,
            "from_host": object,
            "to_host": object,
            "event": object,
            "attempts": object,
            "after": object,
            "answers": object,
            "moved": object,
            "last_words": object,
            "thread_so_far": object,
            "about": object,
            "outcome": object,
            "work": object,
            # Only the record of a task has these.
            "sent_in": object,
            "given_at": object,
            "moved_at": object,
            "moved_from": object,
            "told": object,
            "closed_at": object,
            "answer": object,
            "replaced_by": object,
        },
        total=False,
    )
    """A message as it is stored, with any other fields that its writer gave it.

    Another program may have written it, so only `id` is sure of its type. The rest have to be checked, or made text.
    """
else:
    Envelope = dict  # making the type would slow every command
Side = Literal["from", "to"]

LARGEST_PAYLOAD = 2**20
LARGEST_FILE = 8 * 2**20  # JSON may spell one byte of payload in six
DEEPEST = 100
TOO_LARGE = "the message is over 1 MiB; put it in a file and send the path"
NOT_TEXT = "the message is not text (UTF-8, or UTF-16 with a byte-order mark); put it in a file and send the path"
_TOO_DEEP = f"the JSON is nested over {DEEPEST} deep; flatten it, or put it in a file and send the path"
_ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_BYTE_TO_LETTER = (_ALPHABET * 5)[:256].encode()
_ENDINGS = (".json", ".JSON")
_URGENT = "-urgent.json"


def new_id() -> str:
    return os.urandom(8).translate(_BYTE_TO_LETTER).decode()


def derived_id(source: str) -> str:
    from hashlib import sha256

    number = int.from_bytes(sha256(text.encode(source)).digest()[:8])
    return "".join(_ALPHABET[number // 62**place % 62] for place in range(8))


def is_id(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and len(value) == 8 and value.isascii() and value.isalnum()


def file_name(milliseconds: int, pid: int, sequence: int, envelope: Envelope) -> str:
    ending = _URGENT if envelope.get("urgent") else ".json"
    return f"{milliseconds:013d}-{pid}-{sequence:06d}-{envelope['id']}{ending}"


def mail_among(files: list[str]) -> list[str]:
    """Tell mail from what editors and file managers leave in a folder."""
    return [file for file in files if file[-5:] in _ENDINGS and file[0] not in ".~#"]


def is_mail(file: str) -> bool:
    return bool(file and mail_among([file]))


def is_urgent(file: str) -> bool:
    return file.endswith(_URGENT)


def is_imported(file: str) -> bool:
    """Mail from the Go program has 0 for a pid."""
    return file[13:16] == "-0-" and id_in_name(file) is not None


def in_reading_order(files: list[str]) -> list[str]:
    ordered = sorted(files)
    if _URGENT not in "".join(files):
        return ordered
    urgent = [file for file in ordered if file.endswith(_URGENT)]
    return urgent + [file for file in ordered if not file.endswith(_URGENT)]


def stamp(file: str) -> int | None:
    """The milliseconds that a file's name starts with."""
    return int(file[:13]) if len(file) > 13 and file[:13].isascii() and file[:13].isdigit() else None


def id_in_name(file: str) -> str | None:
    """The id that we wrote into a file's name. Other programs' files have none."""
    parts = file.removesuffix(_URGENT).removesuffix(".json").split("-")
    return parts[3] if len(parts) == 4 and is_id(parts[3]) else None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _finite(literal: str) -> float:
    if abs(number := float(literal)) == float("inf"):
        raise ValueError(f"{literal[:20]} is too large a number")
    return number


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant, parse_float=_finite)


def parse_json(source: str, deepest: int = DEEPEST) -> Any:
    """Strict JSON of bounded depth."""
    try:
        value = _DECODER.decode(source)
    except RecursionError:
        raise BadMessage(_TOO_DEEP) from None
    except ValueError as error:
        raise BadMessage(f"not valid JSON ({error})") from None
    if source.count("[") + source.count("{") > deepest:
        _check_depth(value, deepest)
    return value


def _check_depth(value: Any, deepest: int) -> None:
    level = [value]
    for _ in range(deepest + 1):
        # By identity, so that a Python value which holds itself cannot multiply.
        nests = {id(item): item for item in level if isinstance(item, dict | list | tuple)}.values()
        if not nests:
            return
        level = [child for nest in nests for child in (nest.values() if isinstance(nest, dict) else nest)]
    raise BadMessage(_TOO_DEEP)


def check_payload(payload: Any) -> None:
    if isinstance(payload, str):
        if not payload:
            raise BadMessage("no message provided")
        if "\0" in payload:
            raise BadMessage(NOT_TEXT)
        spelled = payload
    else:
        _check_depth(payload, DEEPEST)
        try:
            spelled = json.dumps(payload, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        except (TypeError, ValueError) as error:
            raise BadMessage(f"the message is neither text nor a JSON value ({error})") from None
    try:
        if len(spelled) > LARGEST_PAYLOAD or len(spelled.encode()) > LARGEST_PAYLOAD:
            raise BadMessage(TOO_LARGE)
    except UnicodeEncodeError:
        raise BadMessage(NOT_TEXT) from None


def compose(sender: str, recipient: str, payload: Any, now: float) -> Envelope:
    return {"id": new_id(), "from": sender, "to": recipient, "timestamp": rfc3339(now), "payload": payload}


def dump(envelope: Mapping[str, object]) -> bytes:
    return typed.dump(envelope)


def parse(data: bytes, mailbox: str, file: str) -> Envelope:
    """The envelope in a file of the mailbox with this key. Raises BadMessage if it holds none."""
    try:
        envelope = parse_json(text.decode(data), DEEPEST + 1)
    except UnicodeError:
        raise BadMessage("not UTF-8 text") from None
    if not isinstance(envelope, dict) or "payload" not in envelope:
        raise BadMessage('not a JSON object with a "payload"')
    if not is_id(envelope.get("id")):
        if "id" in envelope:
            envelope.setdefault("original_id", envelope["id"])
        envelope["id"] = derived_id(f"{mailbox}/{file}")
    envelope.setdefault("from", "unknown")
    envelope.setdefault("to", mailbox)
    if "timestamp" not in envelope:
        envelope["timestamp"] = rfc3339((stamp(file) or 0) / 1000)
    return cast(Envelope, envelope)


def among(envelope: Mapping[str, object], fields: Iterable[str]) -> dict[str, object]:
    """Return those of these fields that it has."""
    return {name: envelope[name] for name in fields if name in envelope}


def thread_of(envelope: Envelope) -> str:
    thread = envelope.get("thread")
    return thread if is_id(thread) else envelope["id"]


def is_expired(envelope: Envelope, now: float) -> bool:
    expires_at = parse_time(envelope["expires_at"]) if "expires_at" in envelope else None
    return expires_at is not None and expires_at <= now

"""Typed records. Each is declared once, as a NamedTuple, and loading it follows from that.

A record that is a whole file is a JSON object. One inside another is an array of its fields. Either loads anywhere.
"""

import json
from types import UnionType
from typing import Any, TypeVar

from agentmail import text
from agentmail.system import files

T = TypeVar("T")

_ENCODER = json.JSONEncoder(ensure_ascii=False)


def dump(record: object) -> bytes:
    """Return a record, or any other JSON value, as one line."""
    fields = record._asdict() if hasattr(record, "_asdict") else record
    return text.encode(_ENCODER.encode(fields)) + b"\n"


def load(kind: type[T], path: str, limit: int = 2**22) -> T | None:
    """Return the record in a file, or None if that is missing, unreadable or damaged."""
    return decode(kind, files.read_or_empty(path, limit))


def decode(kind: type[T], data: bytes | None) -> T | None:
    try:
        return parse(kind, json.loads(data)) if data else None
    except (ValueError, RecursionError):
        return None


def parse(kind: type[T], fields: object) -> T | None:
    """Return the record that a JSON value holds, or None if it is damaged. Unknown fields are passed over."""
    try:
        record: T = _checked(kind, fields)
    except (TypeError, ValueError, OverflowError):
        return None
    return record


def _checked(kind: Any, value: Any) -> Any:
    found = type(value)
    if found is kind or kind is Any:
        return value
    if kind is float and found is int:
        return float(value)
    if isinstance(kind, UnionType):  # only `X | None` is used
        return None if value is None else _checked(kind.__args__[0], value)
    origin = getattr(kind, "__origin__", None)
    if origin is list and found is list:
        return [_checked(kind.__args__[0], item) for item in value]
    if origin is dict and found is dict:
        return {key: _checked(kind.__args__[1], item) for key, item in value.items()}
    if origin is tuple and found is list:
        return tuple(_checked(*pair) for pair in zip(kind.__args__, value, strict=True))
    if hasattr(kind, "_fields") and found in (dict, list):
        fields = value if found is dict else dict(zip(kind._fields, value, strict=True))
        known = kind.__annotations__.items()
        return kind(**{name: _checked(annotation, fields[name]) for name, annotation in known if name in fields})
    if isinstance(kind, type) and issubclass(kind, str) and found is str:  # a StrEnum
        return kind(value)
    raise TypeError(kind)

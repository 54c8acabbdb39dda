"""Typed records. Each is declared once, as a NamedTuple, and loading it follows from that."""

from types import UnionType
from typing import Any, TypeVar

Record = TypeVar("Record", bound=tuple[Any, ...])


def parse(kind: type[Record], fields: object) -> Record | None:
    """Return the record that a JSON object holds, or None if it is damaged. Unknown fields are passed over."""
    if not isinstance(fields, dict):
        return None
    try:
        known = kind.__annotations__.items()
        return kind(**{name: _checked(annotation, fields[name]) for name, annotation in known if name in fields})
    except (TypeError, ValueError, OverflowError):
        return None


def _checked(annotation: Any, value: Any) -> Any:
    if type(value) is annotation:
        return value
    if annotation is float and type(value) is int:
        return float(value)
    origin = getattr(annotation, "__origin__", None)
    if origin is list and type(value) is list:
        return [_checked(annotation.__args__[0], item) for item in value]
    if origin is dict and type(value) is dict:
        return {key: _checked(annotation.__args__[1], item) for key, item in value.items()}
    if isinstance(annotation, UnionType):  # only `X | None` is used
        return None if value is None else _checked(annotation.__args__[0], value)
    if isinstance(annotation, type) and issubclass(annotation, str) and type(value) is str:  # a StrEnum
        return annotation(value)
    raise TypeError(annotation)

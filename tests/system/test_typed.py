"""A record loads as it was declared, or not at all."""

from enum import StrEnum
from typing import Any, NamedTuple

import pytest

from agentmail.system import typed


class Colour(StrEnum):
    RED = "red"


class Part(NamedTuple):
    name: str
    weight: float


class Whole(NamedTuple):
    count: int
    parts: list[Part] = []  # noqa: RUF012
    labels: dict[str, str] | None = None
    colour: Colour = Colour.RED
    anything: Any = None
    pair: tuple[str, float] = ("", 0.0)


def test_a_record_is_an_object_and_those_inside_it_are_arrays(tmp_path):
    record = Whole(1, [Part("zoë \udc80", 2.5)], {"a": "b"}, anything=[{}])
    (tmp_path / "record").write_bytes(typed.dump(record))
    assert typed.dump(record).startswith('{"count": 1, "parts": [["zoë'.encode())
    assert typed.load(Whole, str(tmp_path / "record")) == record


def test_defaults_are_filled_in_and_unknown_fields_are_passed_over():
    found = typed.parse(Whole, {"count": 1, "later": 2, "parts": [{"name": "a", "weight": 3}]})
    assert found == Whole(1, [Part("a", 3.0)])
    assert type(found.parts[0].weight) is float


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff",
        b"null",
        b"{}",
        b"[" * 100_000,
        b'{"count": true}',
        b'{"count": "1"}',
        b'{"count": 1, "parts": [["a"]]}',
        b'{"count": 1, "parts": [["a", 1%s]]}' % (b"0" * 400),
        b'{"count": 1, "labels": {"a": 1}}',
        b'{"count": 1, "pair": ["a"]}',
        b'{"count": 1, "colour": "blue"}',
    ],
    ids=lambda data: repr(data[:40]),
)
def test_a_damaged_record_is_none(data):
    assert typed.decode(Whole, data) is None


def test_a_file_that_cannot_be_read_is_none(tmp_path):
    assert typed.load(Whole, str(tmp_path / "missing")) is None
    assert typed.load(Whole, str(tmp_path)) is None

"""`recipients.jsonl`: a line for each agent, with its status and its pane.

- `recipient`: the name.
- `status`: `ready`, `work`, `offline`, or absent.
- `doing`: what it has said that it works on.
- `updated_at`: when the entry was made or its status set, in RFC 3339.
- `last_read_at`: when it last looked for mail, in Unix milliseconds: by `receive` in a pane or under a session, or by a
  hook at a prompt or a turn's end.
- `notified_at`: present once a `ready` agent has been woken.
- `armed`: changes each time the wake is re-armed, so that a wake under way is not recorded over that.
- `pane`: where its wakes go. It holds the `origin` number, and counts only in the store that recorded it.
- `session`: the agent CLI that holds the name, as its hooks recorded it. It too counts only in that store.
- `turn`: how that session's turn stands. Version 1.1 kept this among the fields of `session`, where it is still read.

Every change is made under `locks/recipients`, and replaces the file whole. Unknown fields are kept.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from agentmail import text
from agentmail.errors import AgentmailError, BadMessage, explain
from agentmail.store import message, names
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.clock import parse_time

FILE = "recipients.jsonl"
STATUSES = ("ready", "work", "offline")
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_FULL = 4 * 2**20
"""Past this size the file takes no new agent."""
_LARGEST = 4 * _FULL
"""What is read. The room above `_FULL` lets the agents that are there go on, and `cleanup` run."""


class Entry(dict[str, Any]):
    """A line's fields, unknown ones too. The properties forgive a field of the wrong type."""

    @property
    def name(self) -> str:
        return str(self["recipient"]).strip()

    @property
    def status(self) -> str | None:
        status = str(self.get("status")).strip().lower()
        return status if status in STATUSES else None

    @property
    def notified(self) -> bool:
        """Whether a wake has been recorded since it was last armed. The Go program wrote year 1 for no."""
        at = self.get("notified_at")
        return isinstance(at, str) and at[:4] > "0001"

    @property
    def arming(self) -> tuple[object, object]:
        """Changes whenever the wake is armed anew, by us or by the Go program."""
        return self.get("armed"), self.get("updated_at")

    @property
    def last_active(self) -> float:
        read = self.get("last_read_at")
        plausible = isinstance(read, int) and 0 < read < 10**13
        return max(parse_time(self.get("updated_at")) or 0, self["last_read_at"] / 1000 if plausible else 0)


Entries = dict[str, Entry]
"""By the key of the name."""


class Parsed(NamedTuple):
    entries: Entries
    damaged: list[str]
    passed_over: list[str]


def line(entry: Entry) -> str:
    return _ENCODER.encode(entry) + "\n"


def parse(data: bytes, mentioning: str = "") -> Parsed:
    found = Parsed({}, [], [])
    wanted = _ENCODER.encode(mentioning)[1:-1]
    for written in text.decode(data, "replace").replace("\r", "\n").split("\n"):
        written = written.strip().lstrip("\ufeff")
        if written and wanted not in written:
            found.passed_over.append(written + "\n")
        elif written:
            try:
                fields = message.parse_json(written)
            except BadMessage:
                fields = None
            if isinstance(fields, dict) and isinstance(name := fields.get("recipient"), str) and name.strip():
                found.entries.setdefault(names.key(name), Entry()).update(fields)
            else:
                found.damaged.append(written)
    return found


def _read(store: Store) -> bytes:
    return files.read_if_there(store.path(FILE), _LARGEST) or b""


def load(store: Store, *, mentioning: str = "") -> Entries:
    """Return the entries. Parsing is what costs in a large team, so those that lack a session's id can be left out."""
    return parse(_read(store), mentioning).entries


def version(store: Store) -> tuple[int, int, int] | None:
    """Return a value that changes when the file does."""
    return files.version(store.path(FILE))


def load_or_none(store: Store) -> Entries:
    """The entries, or with a warning none, for work that can go on without them."""
    try:
        entries, damaged, _ = parse(_read(store))
    except OSError as error:
        store.warn(f"going on as if no agent had a status: {explain(error)}")
        return {}
    if damaged:
        store.warn(f"passing over {len(damaged)} damaged line(s) of {store.path(FILE)}")
    return entries


@contextmanager
def editing(store: Store, *, mentioning: str = "", durable: bool = True) -> Iterator[Entries]:
    """Change entries under the lock. The change lands whole, or not at all. `mentioning` is as for `load`."""
    with store.lock("recipients"):
        before = _read(store)
        entries, damaged, passed_over = parse(before, mentioning)
        count = len(entries)
        yield entries
        after = text.encode("".join([*passed_over, *map(line, entries.values())]))
        if len(after) > (_FULL if len(entries) > count else _LARGEST):
            raise AgentmailError(f"{store.path(FILE)} is full, with {count} agents; run `agentmail cleanup`")
        if damaged:
            kept = os.path.join(store.folder("quarantine"), FILE)
            files.write(kept, text.encode("\n".join(damaged) + "\n"), how=os.O_APPEND)
            store.warn(f"{len(damaged)} damaged line(s) of {FILE} moved to {kept}")
        if after != before:
            store.replace(store.path(FILE), after, durable=durable)

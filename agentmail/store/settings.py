"""Settings, from `AGENTMAIL_<KEY>`, the store's `config.toml`, or `.agentmail.toml` beside the store.

The files may have come with a repository, so no setting names a command, a server or a path.
"""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from agentmail import durations
from agentmail.errors import AgentmailError, explain
from agentmail.store import toml_file
from agentmail.store.store import Store
from agentmail.system import files

SHARED_FILE = ".agentmail.toml"


class Settings(NamedTuple):
    debounce: float = 0.5
    poll_interval: float = 10
    safety_interval: float = 60
    remind_interval: float = 60
    remind_limit: int | None = None
    watch: str = "auto"
    wake: str = "auto"
    max_hops: int = 100
    guard: str = "on"
    busy_wait: float | None = 120
    task_wait: float | None = 120


def _interval(value: str, what: str) -> float:
    if (seconds := durations.seconds(value, what)) < 0.05:
        raise AgentmailError(f"{what}: {value!r} is too short; the least is 0.05 s")
    return seconds


def _count(value: str, what: str) -> int:
    if not (value.isascii() and value.isdigit() and len(value) < 10):
        raise AgentmailError(f"{what}: {value[:40]!r} is not a count; write a whole number from 0 up")
    return int(value)


def _one_of(*choices: str) -> Callable[[str, str], str]:
    def choose(value: str, what: str) -> str:
        if value not in choices:
            raise AgentmailError(f"{what}: {value[:40]!r} is not one of {', '.join(choices)}")
        return value

    return choose


_READERS: dict[str, Callable[[str, str], Any]] = {
    "debounce": durations.seconds,
    "poll_interval": _interval,
    "safety_interval": _interval,
    "remind_interval": _interval,
    "remind_limit": lambda value, what: None if value == "none" else _count(value, what),
    "watch": _one_of("auto", "off"),
    "wake": _one_of("auto", "type", "notice", "off"),
    "max_hops": _count,
    "guard": _one_of("on", "warn", "off"),
    "busy_wait": lambda value, what: None if value == "none" else durations.seconds(value, what),
    "task_wait": lambda value, what: None if value == "none" else _interval(value, what),
}


_Written = dict[str, tuple[str, str]]
"""Each key's value, and where it was written."""


def _paths(store: Store) -> list[str]:
    """The shared file may be a link, as into a dotfiles folder: it is only read."""
    shared = [os.path.join(each, SHARED_FILE) for each in store.location.projects[-1:]]
    return [*(os.path.realpath(each) for each in shared if os.path.lexists(each)), store.path("config.toml")]


def _in_file(path: str, faults: list[str]) -> _Written:
    try:
        table = toml_file.read(path, 'task_wait = "2m"')
    except (AgentmailError, OSError) as error:
        faults.append(explain(error))
        table = toml_file.salvage(path)
    found = {}
    for written, value in table.items():
        if (key := written.lower().replace("-", "_")) in _READERS:
            found[key] = str(value), f"{written} in {path}"
        else:
            faults.append(f"{path}: {written[:40]!r} is not a setting; they are {', '.join(_READERS)}")
    return found


def _read(store: Store) -> tuple[Settings, list[str]]:
    """Return the settings, and what is wrong with them. A bad one spoils no other, and turns no protection off."""
    faults: list[str] = []
    found: _Written = {}
    for path in _paths(store):
        found |= _in_file(path, faults)
    for key in _READERS:
        if value := os.environ.get(variable := f"AGENTMAIL_{key.upper()}"):
            found[key] = value, variable
    values = {}
    for key, (value, what) in found.items():
        try:
            values[key] = _READERS[key](value.strip().lower(), what)
        except AgentmailError as error:
            faults.append(str(error))
            if key == "wake":  # whoever sets that wants fewer wakes
                values[key] = "notice"
    return Settings(**values), faults


def load(store: Store) -> Settings:
    """Raise if any is bad."""
    chosen, faults = _read(store)
    if faults:
        raise AgentmailError(faults[0])
    return chosen


def usable(store: Store) -> Settings:
    """Pass over the bad ones, with a warning."""
    chosen, faults = _read(store)
    for fault in faults:
        store.warn(fault)
    return chosen


def guard(store: Store) -> str:
    """Return that one setting. Hooks ask at every edit, so the files are parsed only if they may hold it."""
    written = b"guard" if os.environ.get("AGENTMAIL_GUARD") else b""
    for path in _paths(store):
        written += files.read_or_empty(path, 2**20)
    return usable(store).guard if b"guard" in written.replace(b"\0", b"").lower() else "on"

"""Settings, from `AGENTMAIL_<KEY>` or the store's `config.toml`.

The file may have come with a repository, so no setting names a command, a server or a path.
"""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from agentmail import durations
from agentmail.errors import AgentmailError
from agentmail.store import toml_file
from agentmail.store.store import Store
from agentmail.system import files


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
}


def _in_file(path: str) -> dict[str, tuple[str, str]]:
    table = toml_file.read(path, 'wake = "notice"')
    found = {}
    for written, value in table.items():
        if (key := written.lower().replace("-", "_")) not in _READERS:
            raise AgentmailError(f"{path}: {written[:40]!r} is not a setting; they are {', '.join(_READERS)}")
        found[key] = str(value), f"{written} in {path}"
    return found


def guard(store: Store) -> str:
    """Return that one setting. Hooks ask at every edit, so the file is parsed only if it may hold it."""
    if value := os.environ.get("AGENTMAIL_GUARD"):
        return str(_READERS["guard"](value.strip().lower(), "AGENTMAIL_GUARD"))
    written = files.read_if_there(store.path("config.toml"), 2**20) or b""
    return load(store).guard if b"guard" in written.replace(b"\0", b"").lower() else "on"


def load(store: Store) -> Settings:
    found = _in_file(store.path("config.toml"))
    for key in _READERS:
        if value := os.environ.get(variable := f"AGENTMAIL_{key.upper()}"):
            found[key] = value, variable
    return Settings(**{key: _READERS[key](value.strip().lower(), what) for key, (value, what) in found.items()})

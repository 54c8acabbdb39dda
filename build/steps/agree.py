"""Fail unless Linux, macOS and Windows saw the same in the conformance suite: [FOLDER of their records]."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from workshop import RECORDS

Record = dict[str, Any]
EXPECTED = {
    "linux": ("inotify", "fcntl.flock"),
    "darwin": ("kqueue", "fcntl.flock"),
    "win32": ("ReadDirectoryChangesW", "msvcrt.locking"),
}
# The other lines hold paths, process ids and a system's own words, or depend on how fast the machine is.
_MILESTONE = re.compile(r"File watching \w+|check \((start|poll|timer)\)|woke \S+")
_BACKEND = re.compile("|".join(backend for backend, _ in EXPECTED.values()))


def milestones(log: list[str]) -> list[str]:
    found = filter(None, map(_MILESTONE.match, log))
    return sorted({match[0] for match in found})


def scenarios(record: Record) -> dict[str, str]:
    """Describe each scenario in words that should be the same on every system."""
    return {
        _BACKEND.sub("backend", name): ", ".join([seen["outcome"], *milestones(seen["log"])])
        for name, seen in record["scenarios"].items()
    }


def backends(record: Record) -> str:
    lines = [line for seen in record["scenarios"].values() for line in seen["log"]]
    named = {line.removeprefix("watching with ") for line in lines if line.startswith("watching with ")}
    return " and ".join(sorted(named))


def disagreements(records: dict[str, Record]) -> list[str]:
    systems = {record["system"] for record in records.values()}
    found = [f"there is no record from {system}" for system in EXPECTED if system not in systems]
    for name, record in records.items():
        used = (backends(record), record["lock"])
        if used != EXPECTED.get(record["system"]):
            found.append(f"{name} used {used} on {record['system']}")
    described = {name: scenarios(record) for name, record in records.items()}
    for scenario in sorted(set().union(*described.values())):
        seen = {name: each.get(scenario, "not run") for name, each in described.items()}
        passed = all(words.startswith("passed") for words in seen.values())
        if not passed or len(set(seen.values())) > 1:
            found.append(f"{scenario}: {seen}")
    return found


def run(arguments: list[str]) -> None:
    folder = Path(arguments[0]) if arguments else RECORDS
    records = {path.stem: json.loads(path.read_text("utf-8")) for path in sorted(folder.glob("*.json"))}
    for name, record in records.items():
        print(f"{name}: {backends(record)}, {record['lock']}, {len(record['scenarios'])} scenarios")
    found = disagreements(records)
    if found:
        sys.exit("\n".join(["error: the systems do not agree", *found]))

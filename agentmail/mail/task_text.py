"""What comes with a task or its answer, as text. Any program may have written these fields, so each is checked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from agentmail import text
from agentmail.store.message import Envelope
from agentmail.system import typed

_MOST_LINES = 20
_ROOM_FOR_FILES = 300
_LONGEST_VALUE = 300


class Work(NamedTuple):
    """Where an agent's work is. A list is None if git could not tell."""

    folder: str
    branch: str | None = None
    commit: str | None = None
    files: list[str] | None = None
    uncommitted: list[str] | None = None
    conflicts: list[str] | None = None


def first_ids(ids: list[str]) -> str:
    return ", ".join(f"#{each}" for each in ids[:10]) + (" and more" if ids[10:] else "")


def within_limit(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LINES
    return lines if more <= 0 else [*lines[:_MOST_LINES], f"There are {more} more; see `agentmail pending --all`."]


def _listed(paths: Sequence[str]) -> str:
    shown: list[str] = []
    room = _ROOM_FOR_FILES
    for path in paths:
        room -= len(text.encode(text.one_line(path))) + 2
        if room < 0:
            break
        shown.append(path)
    rest = len(paths) - len(shown)
    return ", ".join([*shown, *([f"{rest} {'more' if shown else 'file(s)'}"] if rest else [])])


def work_headers(fields: object) -> dict[str, str]:
    """Return three lines at most, by their labels."""
    work = typed.parse(Work, fields)
    if work is None:
        return {}
    place = [work.folder[:_LONGEST_VALUE]]
    place += [f"on the branch {work.branch[:_LONGEST_VALUE]}"] if work.branch else []
    place += [f"at {work.commit[:12]}"] if work.commit else []
    kinds = {"committed": work.files, "uncommitted": work.uncommitted}
    changed = "; ".join(f"{kind}: {_listed(paths)}" for kind, paths in kinds.items() if paths)
    lines = {"Work": " ".join(place), "Files": changed, "Conflicts": _listed(work.conflicts or [])}
    return {label: line for label, line in lines.items() if line}


def work_lines(fields: object) -> list[str]:
    return [text.one_line(f"{label}: {line}") for label, line in work_headers(fields).items()]


def _tables(envelope: Envelope, field: str) -> list[dict[str, Any]]:
    return typed.parse(list[dict[str, Any]], dict(envelope).get(field)) or []


def headers(envelope: Envelope) -> dict[str, str]:
    """Return what an answer closes, or who last had a task that was moved; and where the work is."""
    if envelope.get("done"):
        told = {"Task": envelope.get("about"), "Outcome": envelope.get("outcome")}
        work = envelope.get("work")
    else:
        *earlier, last = _tables(envelope, "moved") or [{}]
        places = [f"{each.get('from')}: {work_headers(each.get('work')).get('Work', '')}" for each in earlier]
        told = {"Before-That": "; ".join(places), "Moved-From": last.get("from")}
        work = last.get("work")
    return {label: str(value)[:_LONGEST_VALUE] for label, value in told.items() if value} | work_headers(work)


def _spoken(each: dict[str, Any]) -> str:
    payload = each.get("payload", "(It has been cleaned up.)")
    said = payload if isinstance(payload, str) else text.json_line(payload)
    return "\n".join(f"  {line}" for line in text.visible(said).split("\n"))


def background(envelope: Envelope) -> str:
    """Return what follows a task's own text: the answers that it has waited for, and its past with other holders."""
    parts = []
    for each in _tables(envelope, "answers"):
        heading = f"-- The task #{each.get('task')} ({each.get('about')}) is done. {each.get('from', 'It')} answered:"
        parts.append([text.one_line(heading), _spoken(each), *work_lines(each.get("work"))])
    for each in _tables(envelope, "thread_so_far"):
        parts.append([text.one_line(f"-- In its thread, {each.get('from')} wrote (#{each.get('id')}):"), _spoken(each)])
    if envelope.get("last_words"):
        last_words = _spoken({"payload": envelope["last_words"]})
        parts.append(["-- The agent that had this task has not finished it. Its last words:", last_words])
    return "".join("\n\n" + "\n".join(lines) for lines in parts)

"""Telling an agent what it owes."""

from agentmail import text
from agentmail.identity import renames
from agentmail.store import archive, names, tasks
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.wake import REMINDER_HEADING

_ROOM = 2000


def held_by(store: Store, name: str) -> list[Envelope]:
    """Return the open tasks and questions that the agent has read."""
    found = []
    for task in tasks.still_open(store):
        holder = renames.party(store, task, "to")
        if names.key(holder) == names.key(name) and archive.receipt(store, task["id"]):
            found.append(task)
    return found


def _item(task: Envelope) -> str:
    kind, command = ("Task", "done") if task.get("task") else ("Question", "reply")
    sender, start = text.json_line(str(task["from"])[:60]), text.json_line(task["payload"])
    return f'- {kind} #{task["id"]} from {sender}: {start}. To close it: `agentmail {command} {task["id"]} "TEXT"`'


def listing(held: list[Envelope], heading: str = REMINDER_HEADING) -> str:
    """Return the reminder, which is empty if nothing is open."""
    if not held:
        return ""
    lines, room = [], _ROOM
    for line in map(_item, held):
        room -= len(text.encode(line))
        if room >= 0:
            lines.append(line)
    more = f"There are {len(held) - len(lines)} more. " if len(lines) < len(held) else ""
    closing = f"{more}`agentmail pending` shows them in full. Leave a task open until it is done."
    return "\n".join([heading, *lines, closing])


def to_go_on(why: str, held: list[Envelope]) -> str:
    """Return the mail that wakes an agent for its tasks."""
    return listing(held, f"{why} Go on with them. If one cannot be done, close it with `--failed` and say why.")


def not_yet_told(store: Store, name: str) -> list[Envelope]:
    return [each for each in held_by(store, name) if not tasks.was_reminded(store, each["id"])]


def once(store: Store, name: str) -> str:
    """Return a reminder of what the agent has not been reminded of at the end of a turn."""
    fresh = not_yet_told(store, name)
    for each in fresh:
        tasks.note_reminded(store, each["id"])
    return listing(fresh)

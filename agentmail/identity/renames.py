"""The names that agents have left, so that a reply can follow the one who asked."""

from agentmail.store import names, records
from agentmail.store.store import Store

_FILE = "renames.json"
_KEPT = 200
_SLACK = 0.001  # a message's time is cut to the millisecond


def _load(store: Store) -> list[tuple[str, str, float, float]]:
    """Return each rename, oldest first: the old name's key, the new name, and from when to when the old was held."""
    try:
        listed = records.load(store, _FILE).get("renames", [])
        return [(str(old), str(new), float(since), float(until)) for old, new, since, until in listed]
    except (TypeError, ValueError, OverflowError):
        return []


def note(store: Store, old: str, new: str, held_since: float, now: float) -> None:
    """The caller holds the lock on the entries."""
    rename = names.key(old), new, held_since, now
    records.save(store, _FILE, {"renames": [*_load(store), rename][-_KEPT:]})


def present_name(store: Store, name: str, at: float) -> str:
    """Return what the agent that had this name at that time is called now."""
    for old, new, since, until in _load(store):
        if old == names.key(name) and since - _SLACK <= at <= until:
            name, at = new, until
    return name

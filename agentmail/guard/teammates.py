"""The agents that files belong to, and the words in which one is described to another."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from agentmail import text
from agentmail.guard import checkouts
from agentmail.guard.checkouts import Checkout
from agentmail.identity import liveness
from agentmail.store import entries, names
from agentmail.store.entries import Entries, Entry
from agentmail.store.store import Store
from agentmail.system import files

_LISTED = 10
_LARGEST = 2**24


class Party(NamedTuple):
    """An agent, in a form that outlasts a rename."""

    name: str
    token: str
    """It is empty for a script, which has no session."""
    named_at: float
    """A time at which it had this name."""

    @property
    def file(self) -> str:
        """The name of the file with its renewals."""
        return self.token or checkouts.digest(self.name)

    def present_name(self, store: Store, team: "Teammates") -> str:
        """Return what it is called now, or nothing if its session has ended."""
        return team.name(self.token) if self.token else self.last_name(store)

    def last_name(self, store: Store) -> str:
        from agentmail.identity import renames

        return renames.present_name(store, self.name, self.named_at)

    def is_same(self, other: "Party", store: Store, team: "Teammates") -> bool:
        if self.token and other.token:
            return self.token == other.token
        return names.key(self.present_name(store, team)) == names.key(other.present_name(store, team))


class Teammates:
    """One look at the sessions and their checkouts. Nothing is read until it is asked for."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._live: dict[str, Entry | None] = {}
        self._company: dict[str, bool] = {}
        self.statuses: dict[Checkout, dict[str, str]] = {}
        """The `git status` of each checkout that a review has asked for whole, so that nothing else need ask again."""

    @cached_property
    def _entries(self) -> Entries:
        return entries.load(self._store)

    @cached_property
    def _by_token(self) -> dict[str, Entry]:
        found = ((entry.get("session"), entry) for entry in self._entries.values())
        return {str(session.get("token")): entry for session, entry in found if isinstance(session, dict)}

    def entry_of(self, name: str) -> Entry:
        return self._entries.get(names.key(name), Entry())

    def live(self, token: str) -> Entry | None:
        """Return the entry of the session with this owner id, if it lives."""
        if token not in self._live:
            entry = self._by_token.get(token)
            self._live[token] = entry if liveness.is_live(self._store, entry) else None
        return self._live[token]

    def has_company(self, token: str) -> bool:
        """Tell whether another agent is at work. Every hook asks, so only as many entries are parsed as it takes."""
        if token not in self._company:
            lines = files.read_or_empty(self._store.path(entries.FILE), _LARGEST).splitlines()
            others = (entries.parse(each).entries.values() for each in lines if token.encode() not in each)
            self._company[token] = any(self._is_at_work(entry) for each in others for entry in each)
        return self._company[token]

    def _is_at_work(self, entry: Entry) -> bool:
        """One with no hooks counts too, since its commands can take an edit as well as any."""
        if "session" in entry:
            return liveness.is_live(self._store, entry)
        return "pane" in entry and entry.status in ("ready", "work")

    def name(self, token: str) -> str:
        entry = self.live(token)
        return entry.name if entry else ""

    def name_of(self, owner: Party) -> str:
        """Return what an agent is called, or was called when it ended."""
        return self.name(owner.token) or owner.last_name(self._store)

    def is_own(self, owner: Party, token: str) -> bool:
        """Tell whether that agent's work is this session's. What an agent leaves passes to the next of its name."""
        if owner.token == token or self.live(owner.token):
            return owner.token == token
        return names.key(self.name_of(owner)) == names.key(self.name(token))

    def described(self, owner: Party) -> str:
        """Return an agent's name, with what it is doing."""
        entry = self.live(owner.token)
        if entry is None:
            return f"{self.name_of(owner)} (which has ended)"
        activity = "at work" if entry.status == "work" else "idle"
        doing = entry.get("doing")
        if doing and isinstance(doing, str):
            activity += f": {text.one_line(doing[:200])}"
        return f"{entry.name} ({activity})"

    def how_to_ask_about(self, owner: Party) -> str:
        """Return the command that asks an agent, or the person if it has ended."""
        return how_to_ask(self.name(owner.token) or names.PERSON)


def how_to_ask(name: str) -> str:
    import shlex

    quoted = f"'{name}'" if name == names.PERSON else shlex.quote(name)  # PowerShell drops a bare @user
    return f'`agentmail ask {quoted} "TEXT" --timeout 5m`'


def listed(paths: Sequence[str]) -> str:
    shown = ", ".join(text.one_line(each) for each in paths[:_LISTED])
    return f"{shown} and {len(paths) - _LISTED} more" if len(paths) > _LISTED else shown

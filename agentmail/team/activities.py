"""Gathering the signs of what each agent is doing."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from agentmail import terminals
from agentmail.identity import liveness, sessions
from agentmail.identity.caller import Caller
from agentmail.identity.panes import NoPane, Panes
from agentmail.mail import waits
from agentmail.mail.roster import Recipient, may_have_others
from agentmail.store import entries, git_head, names, pause, sightings
from agentmail.store.entries import Entries, Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system.clock import parse_time, rfc3339
from agentmail.team import wakes
from agentmail.terminals.base import Pane, Unreachable
from agentmail.wake import activity, record
from agentmail.wake.activity import Activity, Signs
from agentmail.wake.turn import AT_A_DIALOG, Phase

_OF_STATUS = {"ready": "idle", "work": "busy", "offline": "gone"}


def afar(store: Store) -> dict[str, Activity]:
    """Return what other hosts' agents are doing, under the names that they have from here."""
    if not may_have_others(store):
        return {}
    from agentmail.mail.afar import places

    found = {}
    for host, own_name, _ in places(store):
        for name, status in host.agents.items():
            told = host.details.get(name) or {"state": _OF_STATUS.get(status, "unknown")}
            asked = str(told.get("waits_for") or "")
            if asked:
                is_theirs = "@" not in asked[1:]
                asked = f"{asked}@{host.name}" if is_theirs else asked.removesuffix(f"@{own_name}")
            since = parse_time(told.get("since")) or 0
            found[f"{name}@{host.name}"] = Activity(str(told.get("state")), since, str(told.get("detail") or ""), asked)
    return found


class Team:
    """One look at what the agents are doing.

    With `looks` it reads their screens. Without, it asks no terminal, and goes by what the mailman last saw.
    """

    def __init__(self, store: Store, panes: Panes, *, looks: bool) -> None:
        self._store, self._panes, self._looks = store, panes, looks
        self._now = store.clock.time()
        self._found: dict[str, Activity] = {}
        self.seen: dict[str, sightings.Sighting] = {}
        """What this look has found on the screens."""

    @cached_property
    def _entries(self) -> Entries:
        return entries.load_or_none(self._store)

    @cached_property
    def _asks(self) -> dict[str, Activity]:
        found = {}
        for question in reversed(waits.blocked_asks(self._store, self._entries)):
            asked, since = str(question["to"]), parse_time(question["timestamp"]) or 0
            detail = f"for {asked} to answer #{question['id']}"
            found[names.key(str(question["from"]))] = Activity("waiting", since, detail, asked)
        return found

    @cached_property
    def _afar(self) -> dict[str, Activity]:
        return {names.key(name): each for name, each in afar(self._store).items()}

    @cached_property
    def _sightings(self) -> dict[str, sightings.Sighting]:
        return sightings.load(self._store)

    @cached_property
    def _halt(self) -> Activity | None:
        halt = pause.halt(self._store)
        return Activity("paused", halt.since, halt.line) if halt else None

    def of(self, name: str) -> Activity:
        key = names.key(name)
        if key not in self._found:
            is_afar = "@" in name and key in self._afar
            self._found[key] = self._afar[key] if is_afar else activity.conclude(self._signs(key))
        return self._found[key]

    def _signs(self, key: str) -> Signs:
        store, entry = self._store, self._entries.get(key)
        changed = (parse_time(entry.get("updated_at")) or 0) if entry else 0
        said = _OF_STATUS.get(entry.status or "") if entry else None
        status = Activity(said, changed) if said else Activity()
        if not liveness.is_live(store, entry) and key != names.PERSON_KEY:
            if key not in self._asks and liveness.has_listener(store, key):
                return Signs(Activity("idle", detail="it is waiting for mail"))
            if key not in self._asks and (how := self._why_gone(key, entry)):
                return Signs(status, gone=Activity("gone", changed if said == "gone" else 0, f"it {how}"))
        stall = self._stall(entry, changed)
        # The screen of an agent that has said that it is idle has nothing to add.
        screen = None if said == "idle" or key == names.PERSON_KEY else self._screen(key, entry)
        return Signs(status, None, stall, screen, self._asks.get(key), self._halt)

    def _stall(self, entry: Entry | None, since: float) -> Activity | None:
        if entry is None or sessions.of(self._store, entry) is None:
            return None
        turn = record.turn_of(entry)
        if turn.phase in AT_A_DIALOG and entry.status == "work":
            return Activity(
                "blocked", since, "a question" if turn.phase is Phase.AT_QUESTION else "a permission dialog"
            )
        if turn.failure and entry.status == "ready":
            is_worded = turn.failure.startswith(("an API error", "its usage limit"))
            return Activity("failed", since, turn.failure if is_worded else f"an API error ({turn.failure})")
        return None

    def _why_gone(self, key: str, entry: Entry | None) -> str | None:
        if self._looks or liveness.has_ended(self._store, entry):
            return self._panes.why_gone(key, entry)
        return None

    def _screen(self, key: str, entry: Entry | None) -> Activity | None:
        entry_time = str(entry.get("updated_at")) if entry else ""
        earlier = self._sightings.get(key)
        if earlier and earlier.entry_time != entry_time:
            earlier = None
        if not self._looks:
            return Activity(earlier.state, earlier.since, earlier.detail) if earlier else None
        shown = self._read_screen(key)
        if shown is None:
            return None
        since = earlier.since if earlier and earlier.state == shown.state else self._now
        self.seen[key] = sightings.Sighting(shown.state, shown.detail, since, entry_time)
        return shown._replace(since=since)

    def pane(self, key: str) -> Pane | None:
        with suppress(NoPane, Unreachable):
            return self._panes.find(key, self._entries.get(key))
        return None

    def _read_screen(self, key: str) -> Activity | None:
        from agentmail.wake import screen

        pane = self.pane(key)
        with suppress(Unreachable):
            if pane:
                known = wakes.known_agents(self._store, self._entries.get(key))
                return screen.activity(terminals.connect(pane.address.server).look(pane.address), known)
        return None

    def stall(self, name: str) -> str:
        """Say what the agent is stuck on, following its waits to their cause."""
        spellings = {names.PERSON_KEY: names.PERSON, names.key(name): name}
        team: dict[str, Activity] = {}
        following = name
        while following and following not in team:
            found = self.of(following)
            asked = spellings.setdefault(names.key(found.waits_for), found.waits_for)
            team[following] = found._replace(waits_for=asked)
            following = asked
        return activity.stall(name, team, self._now, names.PERSON)

    def stalls(self, agents: list[Recipient]) -> list[str]:
        """Tell of every stall, leaving out one that another's sentence ends with."""
        awaited = {names.key(self.of(each.name).waits_for) for each in agents}
        told = {each.key: self.stall(each.name) for each in agents}
        from_the_start = [line for key, line in told.items() if line and key not in awaited]
        in_a_cycle = [line for line in told.values() if line.endswith(activity.DEADLOCK)]
        return list(dict.fromkeys(from_the_start + in_a_cycle[:1]))

    def describe(self, agent: Recipient) -> dict[str, Any]:
        """Return the fields that every list of agents has. One that is not known is None."""
        found = self.of(agent.name)
        told = agent.details if agent.host else self._surroundings(agent)
        return {
            "state": found.state,
            "since": rfc3339(found.since) if found.since else None,
            "detail": found.detail or None,
            **{field: (told or {}).get(field) or None for field in ("cli", "folder", "branch", "doing")},
        }

    def listed(self, agent: Recipient, caller: Caller) -> dict[str, Any]:
        """Return the agent as `recipients` lists it."""
        status = agent.entry.status if agent.entry else None
        own = {"name": agent.name, "is_current": agent.key == caller.key, "status": status}
        if agent.host:
            return own | {"host": agent.host, "unread": None} | self.describe(agent)
        return own | {"unread": len(Mailbox(self._store, agent.key).files())} | self.describe(agent)

    def _surroundings(self, agent: Recipient) -> dict[str, Any]:
        from agentmail import clis

        session = sessions.of(self._store, agent.entry)
        pane = self.pane(agent.key) if session is None else None
        folder = session.folder if session else pane.folder if pane else ""
        doing = agent.entry.get("doing") if agent.entry else None
        return {
            "cli": session.cli if session else clis.name_of([pane.command]) if pane else "",
            "folder": folder,
            "branch": git_head.branch(folder) if folder and isinstance(folder, str) else "",
            "doing": doing if isinstance(doing, str) else "",
        }

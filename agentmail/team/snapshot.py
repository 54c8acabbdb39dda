"""One look at the team: what each agent is doing, and why its mail waits.

`send`, `top`, `doctor`, the mailman and every list of agents read it, so that they agree.
"""

import os
import time
from contextlib import suppress
from functools import cached_property
from typing import Any

from agentmail import clis, terminals
from agentmail.clis.events import USAGE_LIMIT
from agentmail.errors import explain
from agentmail.identity import liveness, sessions
from agentmail.identity.caller import Caller
from agentmail.identity.panes import OUTSIDE, NoPane, Panes, other_store, recorded
from agentmail.mail import waits
from agentmail.mail.roster import Recipient, Roster
from agentmail.store import mailman_lock, mailman_notes, names, pause, settings
from agentmail.store.entries import Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.mailman_notes import SeenScreen
from agentmail.store.settings import Settings
from agentmail.store.store import Store
from agentmail.system.clock import parse_time, rfc3339
from agentmail.team import wakes
from agentmail.terminals.base import Address, Pane, Unreachable
from agentmail.wake import activity, record
from agentmail.wake.activity import Activity, Signs
from agentmail.wake.state import Facts, Mail, Reason, decide
from agentmail.wake.turn import AT_A_DIALOG, LAST_WORDS, Phase

_OF_STATUS = {"ready": "idle", "work": "busy", "offline": "gone"}


class Snapshot:
    """Nothing is read until it is asked for, and nothing twice.

    With `looks` it reads the agents' screens. Without, it asks no terminal but the caller's own, and goes by what the
    mailman last saw.
    """

    def __init__(
        self, store: Store, caller: Caller | None = None, panes: Panes | None = None, *, looks: bool = True
    ) -> None:
        self._store, self._caller, self._looks = store, caller, looks
        self.roster = Roster(store, caller, panes)
        self._panes = self.roster.panes
        self._now = store.clock.time()
        self._found: dict[str, Activity] = {}
        self.seen: dict[str, SeenScreen] = {}
        """What this look has found on the screens."""

    @cached_property
    def _asks(self) -> dict[str, Activity]:
        found = {}
        for question in reversed(waits.blocked_asks(self._store, self.roster.entries)):
            asked, since = str(question["to"]), parse_time(question["timestamp"]) or 0
            detail = f"for {asked} to answer #{question['id']}"
            found[names.key(str(question["from"]))] = Activity("waiting", since, detail, asked)
        return found

    @cached_property
    def _elsewhere(self) -> dict[str, dict[str, str]]:
        """What the other hosts tell of their agents, under the names that those have from here."""
        found = {}
        for host in self.roster.other_hosts:
            details = Snapshot(host.linked, looks=False).details(host.agents) if host.linked else host.details
            for name, status in host.agents.items():
                told = details.get(name) or {"state": _OF_STATUS.get(status, "unknown")}
                found[names.key(f"{name}@{host.name}")] = told | {"waits_for": host.address(told.get("waits_for", ""))}
        return found

    @cached_property
    def _last_seen(self) -> dict[str, SeenScreen]:
        return mailman_notes.screens(self._store)

    @cached_property
    def _halt(self) -> Activity | None:
        halt = pause.halt(self._store)
        return Activity("paused", halt.since, halt.line) if halt else None

    # What each agent is doing

    def of(self, name: str) -> Activity:
        told = self._elsewhere.get(names.key(name)) if "@" in name else None
        if told is None:
            return self._of_ours(names.key(name))
        since = parse_time(told.get("since")) or 0
        return Activity(told.get("state", "unknown"), since, told.get("detail", ""), told["waits_for"])

    def _of_ours(self, key: str) -> Activity:
        if key not in self._found:
            self._found[key] = activity.conclude(self._signs(key))
        return self._found[key]

    def _signs(self, key: str) -> Signs:
        store, entry = self._store, self.roster.entries.get(key)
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
            dialog = "a question" if turn.phase is Phase.AT_QUESTION else "a permission dialog"
            return Activity("blocked", since, dialog)
        if turn.failure and entry.status == "ready":
            if until := wakes.limit_ends_at(self._store, entry):
                reset = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(until))
                return Activity("failed", since, f"{USAGE_LIMIT} (until {reset})", until=until)
            is_worded = turn.failure.startswith(("an API error", USAGE_LIMIT))
            return Activity("failed", since, turn.failure if is_worded else f"an API error ({turn.failure})")
        return None

    def _why_gone(self, key: str, entry: Entry | None) -> str | None:
        if self._looks or liveness.has_ended(self._store, entry):
            return self._panes.why_gone(key, entry)
        return None

    def _screen(self, key: str, entry: Entry | None) -> Activity | None:
        entry_time = str(entry.get("updated_at")) if entry else ""
        earlier = self._last_seen.get(key)
        if earlier and earlier.entry_time != entry_time:
            earlier = None
        if not self._looks:
            return Activity(earlier.state, earlier.since, earlier.detail) if earlier else None
        shown = self._read_screen(key)
        if shown is None:
            return None
        since = earlier.since if earlier and earlier.state == shown.state else self._now
        self.seen[key] = SeenScreen(shown.state, shown.detail, since, entry_time)
        return shown._replace(since=since)

    def pane(self, key: str) -> Pane | None:
        with suppress(NoPane, Unreachable):
            return self._panes.find(key, self.roster.entries.get(key))
        return None

    def _read_screen(self, key: str) -> Activity | None:
        from agentmail.wake import screen

        pane = self.pane(key)
        with suppress(Unreachable):
            if pane:
                known = wakes.known_agents(self._store, self.roster.entries.get(key))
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

    def stalls(self, agents: list[Recipient] | None = None) -> list[str]:
        """Tell of every stall, leaving out one that another's sentence ends with."""
        agents = self.roster.everyone() if agents is None else agents
        awaited = {names.key(self.of(each.name).waits_for) for each in agents}
        told = {each.key: self.stall(each.name) for each in agents}
        from_the_start = [line for key, line in told.items() if line and key not in awaited]
        in_a_cycle = [line for line in told.values() if line.endswith(activity.DEADLOCK)]
        return list(dict.fromkeys(from_the_start + in_a_cycle[:1]))

    def describe(self, agent: Recipient) -> dict[str, Any]:
        """Return the fields that every list of agents has. One that is not known is None."""
        found = self.of(agent.name) if agent.host else self._of_ours(agent.key)
        told = self._elsewhere[agent.key] if agent.host else self._surroundings(agent)
        return {
            "state": found.state,
            "since": rfc3339(found.since) if found.since else None,
            "detail": found.detail or None,
            **{field: told.get(field) or None for field in ("cli", "folder", "branch", "doing")},
        }

    def details(self, statuses: dict[str, str]) -> dict[str, dict[str, str]]:
        """Return what other hosts are told of each agent here, beside these statuses."""
        found = {}
        for each in self.roster.local():
            told = self.describe(each) | {"waits_for": self._of_ours(each.key).waits_for}
            if statuses.get(each.name) == "offline":
                told["state"] = "gone"
            found[each.name] = {field: value for field, value in told.items() if value}
        return found

    def recipients(self) -> list[dict[str, Any]]:
        """Return every agent as `recipients --json` lists it."""
        listed = []
        for each in self.roster.everyone():
            is_current = self._caller is not None and each.key == self._caller.key
            own = {"name": each.name, "is_current": is_current, "status": each.entry.status if each.entry else None}
            unread = None if each.host else len(Mailbox(self._store, each.key).files())
            listed.append(own | ({"host": each.host} if each.host else {}) | {"unread": unread} | self.describe(each))
        return listed

    def folder_of(self, key: str) -> str:
        """Return where it works: by its session, by its pane, or by where it last gave its status."""
        entry = self.roster.entries.get(key)
        if session := sessions.of(self._store, entry):
            return session.folder
        pane, said = self.pane(key), entry and self._store.is_local() and entry.get("folder")
        return (pane and pane.folder) or (said if isinstance(said, str) else "")

    def last_words(self, key: str, since: float = 0) -> str:
        """Return the start of what its model last said. The transcript also has that of a turn which never ended."""
        entry = self.roster.entries.get(key)
        session = sessions.of(self._store, entry)
        if session is None or session.cli not in clis.MODULES:
            return ""
        written = clis.named(session.cli).transcript.last_words(session.transcript, since)
        turn = record.turn_of(entry)
        return written[:LAST_WORDS] or (turn.last_words if turn.ended_at >= since else "")

    def _surroundings(self, agent: Recipient) -> dict[str, Any]:
        from agentmail.store import git_head

        session = sessions.of(self._store, agent.entry)
        pane = self.pane(agent.key) if session is None else None
        folder = self.folder_of(agent.key)
        doing = agent.entry.get("doing") if agent.entry else None
        return {
            "cli": session.cli if session else clis.name_of([pane.command]) if pane else "",
            "folder": folder,
            "branch": git_head.branch(folder) if folder and os.path.isdir(folder) else "",
            "doing": doing if isinstance(doing, str) else "",
        }

    # Why its mail waits

    @cached_property
    def _settings(self) -> Settings:
        return settings.usable(self._store)

    @cached_property
    def _holds(self) -> dict[str, str] | None:
        """None if no mailman runs."""
        return mailman_notes.holds(self._store) if mailman_lock.is_taken(self._store) else None

    @cached_property
    def _ignored(self) -> set[str]:
        try:
            return self.roster.ignored
        except OSError as error:
            self._store.warn(f"ignoring no window: {explain(error)}")
            return set()

    def facts(self, key: str, entry: Entry | None, chosen: Settings, mail: Mail = Mail.WAKES) -> Facts:
        """Return what the mailman decides on. It asks no terminal, since an attempt to wake finds the pane itself."""
        return wakes.facts(self._store, entry, chosen, mail)._replace(ignored=key in self._ignored)

    def why_mail_waits(self, key: str, mail: Mail = Mail.WAKES) -> Reason:
        """Return the mailman's reason, with all that could keep it from acting on its decision."""
        entry = self.roster.entries.get(key)
        facts = self.facts(key, entry, self._settings, mail)._replace(
            has_mailman=self._holds is not None,
            hold=(self._holds or {}).get(key, ""),
            no_pane=self._pane_fault(key, entry),
        )
        return decide(facts).reason

    def _pane_fault(self, key: str, entry: Entry | None) -> str:
        """Say why nothing can be typed to an agent, if that can be known."""
        store, address = self._store, recorded(self._store, entry)
        if address is None and liveness.is_live(store, entry):
            return OUTSIDE
        try:
            if address and terminals.backend(address.server.kind).lists_from_files:
                if pane := self._panes.at(address):
                    return pane.fault
                is_taken_up = liveness.is_held(store, key, entry) or key in self.roster.windows
                return "" if is_taken_up else "it has closed its pane"
            if not (self._looks or self._is_on_our_terminal(key, address)):
                return ""
            pane = self._panes.find(key, entry)
        except NoPane as error:
            return str(error)
        except Unreachable as error:
            return str(error) if self._looks else ""  # a sandbox may keep a sender from a terminal that is well
        elsewhere = None if store.location.chosen or pane.has_session else other_store(store, pane)
        return f"its pane now works in another repository and reads {elsewhere}" if elsewhere else ""

    def _is_on_our_terminal(self, key: str, address: Address | None) -> bool:
        own = self._caller and self._caller.address
        return own is not None and (address.server == own.server if address else key in self.roster.windows)

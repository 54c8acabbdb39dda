"""Checking all that mail depends on, and saying what mends each fault. It changes nothing that lasts."""

import os
import shlex
import shutil
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from agentmail import clis, terminals
from agentmail.errors import AgentmailError, NoName, explain
from agentmail.guard import copies, marks
from agentmail.guard.git import Git
from agentmail.identity import launches, liveness
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.launch import restoring
from agentmail.mail import unread
from agentmail.mailman import control
from agentmail.relay import diagnosis
from agentmail.remote import links, outbox, progress
from agentmail.setup import diagnosis as setup_diagnosis
from agentmail.setup import install
from agentmail.store import (
    abort,
    location,
    mailbox,
    mailman_lock,
    message,
    names,
    pause,
    settings,
    tidying,
    user_config,
)
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files, lock
from agentmail.system.watch import Watch
from agentmail.team import pausing, stalls, wakes
from agentmail.team.snapshot import Snapshot
from agentmail.terminals import opening
from agentmail.terminals.base import Unreachable
from agentmail.wake.state import Reason

OK, NOTE, FAULT = "ok", "note", "fault"
START_MAILMAN = "agentmail mailman --daemon"
_ROOM_FOR_A_MESSAGE = 65536
_SOURCES = {
    "environment": "AGENTMAIL_NAME",
    "session": "its CLI's session",
    "binding": "its pane",
    "window": "its window",
    "shell": "a shell that nobody has named",
}


class Finding(NamedTuple):
    level: str
    topic: str
    text: str
    fix: str = ""


Said = tuple[str, str] | tuple[str, str, str]


class Doctor:
    def __init__(self, store: Store, skill: str) -> None:
        self._store, self._skill, self._panes = store, skill, Panes(store)
        self._snapshot = Snapshot(store, panes=self._panes)
        self._usable = self._hooked = False

    def examine(self) -> Iterator[Finding]:
        yield from self._check("store", self._the_store)
        yield from self._check("name", self._name)
        yield from self._check("terminal", self._terminal)
        yield from self._check("hooks", self._hooks)
        if self._usable:
            yield from self._check("settings", self._settings)
            yield from self._check("locks", self._locks)
            yield from self._check("watcher", self._watcher)
            yield from self._check("mailman", self._mailman)
            yield from self._check("mail", self._mail)
            yield from self._check("team", self._team)
            yield from self._check("agents", self._agents)
            yield from self._check("guard", self._guard)
            yield from self._check("links", self._links)
        for found in diagnosis.findings(self._store):
            yield Finding(OK if found.ok else FAULT, "relay", found.text, found.remedy)

    def _check(self, topic: str, check: Callable[[], Iterator[Said]]) -> Iterator[Finding]:
        try:
            for level, *words in check():
                yield Finding(level, topic, *words)
        except (AgentmailError, OSError) as error:  # its text names the next step
            yield Finding(FAULT, topic, explain(error))

    def _the_store(self) -> Iterator[Said]:
        store = self._store
        if tidying.was_deleted(store.location):
            yield FAULT, tidying.news(store.location), "agentmail setup"
        elif not store.exists():
            yield FAULT, f"there is none at {store.root}, so hooks do nothing here", "agentmail setup"
        elif location.is_committed(store.location):
            yield FAULT, f"{store.root} is committed to git", "git rm -r --cached .agentmail && agentmail setup"
        elif not (
            store.is_local() and all(files.is_folder(store.path(each)) for each in ("tmp", "locks", "mailboxes"))
        ):
            yield FAULT, f"{store.root} was not made here, or is not whole", "agentmail setup"
        else:
            with store.staged(bytes(_ROOM_FOR_A_MESSAGE)):  # an empty file fits on a full disk
                self._usable = True
            yield OK, store.root
            yield from self._reach_of_git()
            if Mailbox(store, names.PERSON_KEY).holds(tidying.NEWS_ID):
                yield NOTE, tidying.news(store.location), "agentmail inbox"
            if reason := abort.reason(store):
                yield FAULT, f"the team was aborted: {reason}", "agentmail abort --clear"
            if files.names_in(kept := store.path("quarantine")):
                yield NOTE, f"files that could not be read were set aside in {kept}"

    def _reach_of_git(self) -> Iterator[Said]:
        where, danger = self._store.location, "so `git clean -x` would delete the mail"
        if location.has_tracked_files(where):
            remedy = f"git mv .agentmail/config.toml {settings.SHARED_FILE}, and leave nothing in .agentmail/ tracked"
            yield FAULT, f"git tracks a file in it, {danger}", remedy
        elif line := tidying.unignoring_line(where):
            remedy = f"add the line {os.path.basename(where.root)}/ at the end of .gitignore"
            yield FAULT, f"the line {line[:40]} of .gitignore keeps git from ignoring it, {danger}", remedy
        elif tidying.is_in_reach(where):
            yield FAULT, f"it is not yet hidden from git, {danger}", "agentmail setup"

    def _name(self) -> Iterator[Said]:
        try:
            caller = identify(self._store, self._panes)
        except NoName as error:
            if terminals.own_address():
                yield NOTE, str(error)
            else:
                yield NOTE, "none in this terminal; an agent gets one from its start hook", "export AGENTMAIL_NAME=NAME"
        else:
            yield OK, f"{caller.name}, from {_SOURCES.get(caller.named_by, caller.named_by)}"

    def _terminal(self) -> Iterator[Said]:
        if address := terminals.own_address():
            try:
                self._panes.on(address.server)
            except Unreachable as error:
                yield NOTE, f"{error}; a sandbox does that, and mail works all the same"
            else:
                yield OK, f"{address.server.kind} pane {address.id}"
        else:
            *titles, last = (each.title for each in clis.every() if each.waker)
            keyless = f"{', '.join(titles)} and {last}"
            where = f"this shell is outside {terminals.USUAL}; of the agents started in it, only {keyless} can be woken"
            yield NOTE, where, terminals.WRAPPER

    def _hooks(self) -> Iterator[Said]:
        if not (found := install.installed()):
            yield NOTE, "no agent CLI was found"
        findings = list(setup_diagnosis.findings(found, self._store, self._skill))
        self._hooked = any(not each.remedy for each in findings)
        has_chosen = not all(each.is_left_out for each in findings)
        for each in findings:
            yield NOTE if each.is_left_out and has_chosen else FAULT if each.remedy else OK, each.text, each.remedy
        if found and not shutil.which("agentmail"):
            yield FAULT, "agentmail is not on PATH, so an agent's shell cannot run it", "add its folder to PATH"

    def _settings(self) -> Iterator[Said]:
        if (wake := settings.load(self._store).wake) in ("off", "notice"):
            yield NOTE, f"wake is {wake}, so no agent is woken", "remove `wake` from .agentmail/config.toml"

    def _locks(self) -> Iterator[Said]:
        probe = self._store.lock(f"doctor-{os.getpid()}", transient=True)
        with probe:
            excludes = lock.is_held(probe.path)
        if not excludes:
            yield FAULT, "this disk ignores locks", "export AGENTMAIL_DIR=A_FOLDER_ON_A_LOCAL_DISK"
        elif (entries_lock := self._store.lock("recipients")).acquire(patience=2):
            entries_lock.release()
            yield OK, "they hold, and none is stuck"
        else:
            yield FAULT, "a stopped process holds the lock on recipients.jsonl", f"fuser -v {entries_lock.path}"

    def _watcher(self) -> Iterator[Said]:
        heard = threading.Event()
        try:
            with Watch({self._store.path("tmp"): False}, lambda _: heard.set()) as watch, self._store.staged(b"."):
                works = heard.wait(3)
        except Exception as error:
            yield NOTE, f"none can be had ({explain(error)}), so wakes come late", "sysctl fs.inotify"
        else:
            yield (OK, watch.backend) if works else (NOTE, "this disk sends no events", "export AGENTMAIL_WATCH=off")

    def _mailman(self) -> Iterator[Said]:
        known = self._snapshot.roster.entries
        if (pid := control.running(self._store)) is not None:
            if mailman_lock.is_outdated(self._store):
                yield NOTE, f"one of an earlier release is running (PID: {pid})", START_MAILMAN
            else:
                yield OK, f"running (PID: {pid})"
        elif self._hooked and not any(liveness.is_live(self._store, entry) for entry in known.values()):
            yield OK, "none runs; the first agent's hook starts one"
        else:
            yield FAULT, "none runs", START_MAILMAN

    def _mail(self) -> Iterator[Said]:
        store, entries = self._store, self._snapshot.roster.entries
        boxes = (Mailbox(store, key) for key in mailbox.keys(store) if key != names.PERSON_KEY)
        waiting = {box: found for box in boxes if (found := box.files())}
        for box, found in waiting.items():
            name = entries[box.key].name if box.key in entries else names.from_key(box.key)
            reason = self._snapshot.why_mail_waits(box.key, wakes.mail_in(unread.survey(box)))
            if names.is_reserved(name):
                reason = Reason("no agent can have that name", "agentmail log --agent {it}")
            age = store.clock.time() - (message.stamp(min(found)) or 0) / 1000
            since = f", the oldest for {age // 60:.0f} min" if 60 <= age < 1e9 else ""
            text = f"{name}: {len(found)} unread{since}; {reason.about()}"
            yield reason.level, text, reason.remedy.replace("{it}", shlex.quote(name))
        if not waiting:
            yield OK, "none is waiting"

    def _team(self) -> Iterator[Said]:
        store = self._store
        if advice := pausing.advice_on_old_hooks(store):
            yield FAULT, advice, "agentmail setup   (and restart each)"
        if standing := pause.standing(store):
            yield NOTE, standing.line, "agentmail resume"
        for stall in self._snapshot.stalls():
            yield NOTE, stall, "agentmail top"
        for stall in stalls.lines(store, self._snapshot):
            yield NOTE, stall, "agentmail pending"
        if waiting := Mailbox(store, names.PERSON_KEY).files():
            yield NOTE, f"{len(waiting)} unread for the person", "agentmail inbox"

    def _agents(self) -> Iterator[Said]:
        try:
            opening.check()
        except AgentmailError as error:
            yield NOTE, f"`spawn` and `restore` cannot work: {error}"
        else:
            yield OK, f"{launches.count_spawned()} of at most {user_config.max_agents()} run by `spawn`"
        ignored = self._snapshot.roster.ignored
        running = [each.name for each in launches.of(self._store) if each.is_running]
        if hidden := [name for name in running if names.key(name) in ignored]:
            yield NOTE, f"no mail reaches {', '.join(hidden)}, which .agentmailignore lists", "take it off that list"
        if ended := [each.name for each in restoring.ended(self._store) if not each.was_asked_to_end]:
            yield NOTE, f"{', '.join(ended)} ended without being asked to", "agentmail restore"

    def _guard(self) -> Iterator[Said]:
        store = self._store
        if settings.guard(store) != "off":
            for checkout in filter(lambda each: each.is_in_git, marks.checkouts_in_use(store)):
                try:
                    Git(checkout.root).staged()
                except AgentmailError as error:
                    yield FAULT, f"it cannot protect the edits in {checkout.root}: {error}", "git status"
        if kept := copies.kept(store):
            size, days = sum(each.size for each in kept) / 2**20, (store.clock.time() - kept[-1].changed_at) // 86400
            found = f"{len(kept)} copies of agents' edits are kept in {copies.folder(store)}"
            yield NOTE, f"{found}: {size:.1f} MB, the oldest from {max(days, 0):.0f} day(s) ago"

    def _links(self) -> Iterator[Said]:
        store = self._store
        linked, unsent = links.of(store), outbox.unsent(store, links.TEAM)
        for name in sorted({*linked, *unsent}):
            waiting = unsent.get(name, [])
            why = progress.trouble_of(store, outbox.Outbox(store, links.TEAM, name))
            is_stuck = waiting and store.clock.time() - (message.stamp(waiting[0]) or 0) / 1000 > diagnosis.STUCK_AFTER
            if waiting and (why or is_stuck):
                cause = why or "mailman.log says why"
                yield FAULT, f"{len(waiting)} message(s) wait for {name}: {cause}", "agentmail links"
            else:
                yield (NOTE, why) if why else (OK, f"{name} is {linked[name].root}")

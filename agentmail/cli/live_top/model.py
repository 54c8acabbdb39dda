"""What the live `top` shows, and what each of its keys does. It draws nothing."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from agentmail import terminals
from agentmail.errors import AgentmailError, explain
from agentmail.guard.overview import Overview
from agentmail.identity import person
from agentmail.identity.caller import Caller, as_person
from agentmail.identity.panes import Panes
from agentmail.launch import restoring, spawning, starting, stopping
from agentmail.mail import history, roster
from agentmail.mail.receiving import Reader
from agentmail.mail.sending import Draft, Sender
from agentmail.store import entries, names, pause, tasks
from agentmail.store.destination import Tracked
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.tasks import closing, moving
from agentmail.team import board, delays, pausing, screens
from agentmail.team.board import AgentRow, Board
from agentmail.team.snapshot import Snapshot

EVERYONE = "@all"
_WARNING, _WARNING_LASTS = "warning: ", 10
_MESSAGES = 60
_SEARCHED = 1000


class View(NamedTuple):
    board: Board
    about: str
    """The row whose mail this is."""
    mail: list[Tracked]
    to_answer: list[Envelope]
    """The person's unread mail and open questions, oldest first."""
    screen: list[str]
    """What that row's pane shows."""
    last_words: str


class Prompt(NamedTuple):
    """A line that the person is asked for."""

    label: str
    submit: Callable[[str], str]
    """Acts on the line, and says what came of it."""


class Model:
    def __init__(self, store: Store, caller: Caller | None) -> None:
        self._store = Store(store.location, self._warn, store.clock)
        self._caller = caller
        self._overview = Overview(self._store)
        self.selected = EVERYONE
        self.scrolled = 0
        """How many lines of mail are below the screen."""
        self.prompt: Prompt | None = None
        self.said = ""
        self._warned_at = 0.0
        self.shows_only_the_screen = False
        self._slow_action: threading.Thread | None = None
        self.view = self.look()

    def _warn(self, warning: str) -> None:
        self.said, self._warned_at = f"{_WARNING}{warning}", self._store.clock.monotonic()

    def look(self) -> View:
        """Read the store. This may run on another thread, since it changes nothing but an old warning."""
        store, about = self._store, self.selected
        if self.said.startswith(_WARNING) and store.clock.monotonic() - self._warned_at > _WARNING_LASTS:
            self.said = ""
        wanted = history.Filter(None if about == EVERYONE else about)
        mail = [board.shortened(each) for each in history.latest(store, wanted, _MESSAGES, searched=_SEARCHED)]
        team = self._overview.added_to(board.look(store, self._caller))
        screen, last_words = [], ""
        if any(row.name == about for row in team.agents):
            last_words = Snapshot(store, looks=False).last_words(names.key(about))
            with suppress(AgentmailError):
                screen = screens.of(store, about)
        return View(team, about, mail, board.for_the_person(store), screen, last_words)

    @property
    def names(self) -> list[str]:
        return [EVERYONE, *(row.name for row in self.view.board.agents)]

    @property
    def agent(self) -> AgentRow | None:
        return next((row for row in self.view.board.agents if row.name == self.selected), None)

    def move(self, steps: int) -> None:
        listed = self.names
        place = listed.index(self.selected) if self.selected in listed else 0
        self.selected = listed[max(0, min(place + steps, len(listed) - 1))]
        self.scrolled = 0

    def move_to_next_in_need(self) -> str:
        """Pick the next agent that is stuck or has written to the person."""
        writers = {names.key(str(each["from"])) for each in self.view.to_answer}
        agents = self.view.board.agents
        place = self.names.index(self.selected) if self.selected in self.names else 0
        for row in agents[place:] + agents[:place]:
            if row.is_stuck or names.key(row.name) in writers:
                self.selected, self.scrolled = row.name, 0
                return ""
        return "Nobody needs you."

    def attempt(self, action: Callable[[], str | None]) -> None:
        """Run an action, and keep its outcome or its error for the last line."""
        try:
            self.said = action() or ""
        except (AgentmailError, OSError) as error:
            self.said = f"error: {explain(error)}"
        slow_action, self._slow_action = self._slow_action, None
        if slow_action:  # only now, so that its outcome comes after these words
            slow_action.start()

    def _send(self, draft: Draft) -> str:
        return self._report(Sender(self._store, as_person()).send(draft))

    def _report(self, sent: list[Envelope]) -> str:
        reasons = delays.why_it_waits(self._store, as_person(), Panes(self._store), sent)
        recipients = ", ".join(str(each["to"]) for each in sent)
        return f"Sent to {recipients}." + (f" It will wait: {'; '.join(reasons)}" if reasons else "")

    def write(self, *, task: bool = False) -> None:
        person.check(self._store)
        to = roster.targets(EVERYONE) if self.selected == EVERYONE else [roster.Target(self.selected)]
        label = f"{'Task for' if task else 'To'} {self.selected}"
        self.prompt = Prompt(label, lambda line: self._send(Draft(to, line, task=task)))

    def assign(self) -> str | None:
        person.check(self._store)
        if self.agent is None or not self.agent.owes:
            return "Pick an agent that has tasks first."
        holder = self.selected

        def submit(line: str) -> str:
            *task_ids, name = line.split(maxsplit=1) if line.startswith("#") else [line]
            chosen = {"task_id": task_ids[0]} if task_ids else {"holder": holder}
            moved = moving.assign(self._store, as_person(), name.strip(), create=False, **chosen)
            return f"Moved {len(moved.ids)} task(s) to {moved.to}."

        self.prompt = Prompt(f"Move the tasks of {holder} to (NAME, or #ID NAME)", submit)
        return None

    def _from_selected(self, mail: list[Envelope]) -> list[Envelope]:
        wanted = names.key(self.selected)
        return [each for each in mail if self.selected == EVERYONE or names.key(str(each["from"])) == wanted]

    def answer(self) -> str | None:
        """Answer the oldest message that waits for the person, or else the latest that they were sent."""
        person.check(self._store)
        theirs = [each.envelope for each in reversed(self.view.mail) if each.envelope["to"] == names.PERSON]
        candidates = self._from_selected(self.view.to_answer + theirs)
        if not candidates:
            return "There is no mail for you to answer here; w writes a new message."
        original = candidates[0]

        def submit(line: str) -> str:
            if original.get("task") and tasks.load(self._store, original["id"]):
                outcome = self._report(closing.close(Sender(self._store, as_person()), original["id"], line))
            else:
                outcome = self._send(Draft([], line, reply_to=original["id"]))
            self._mark_read([original])
            return outcome

        self.prompt = Prompt(f"Answer to {original['from']} #{original['id']}", submit)
        self.selected = next((name for name in self.names if name == original["from"]), self.selected)
        return None

    def mark_read(self) -> str:
        person.check(self._store)
        return f"Marked {self._mark_read(self._from_selected(self.view.to_answer))} message(s) read."

    def _mark_read(self, mail: list[Envelope]) -> int:
        ids = {each["id"] for each in mail}
        if not Mailbox(self._store, names.PERSON_KEY).files():
            return 0
        return Reader(self._store, as_person()).take(lambda _: None, wanted=lambda each: each["id"] in ids)

    def pause_or_resume(self) -> str:
        store = self._store
        person.check(store)
        if pause.standing(store):
            woken = pausing.resume(store, names.PERSON).woken
            return "Resumed." + (f" Waking {', '.join(woken)}." if woken else "")
        pausing.pause_team(store, names.PERSON, "")
        unstoppable = pausing.standstill(store).unstoppable
        return "Paused." + (
            f" Without hooks, these cannot be stopped: {', '.join(unstoppable)}." if unstoppable else ""
        )

    def toggle_screen(self) -> None:
        self.shows_only_the_screen = not self.shows_only_the_screen

    def _meanwhile(self, doing: str, action: Callable[[], str], *, may_be_left: bool = False) -> str:
        """Run a slow action on another thread. Leaving `top` waits for it, unless it `may_be_left`."""
        self._slow_action = threading.Thread(target=self.attempt, args=[action], daemon=may_be_left)
        return doing

    def spawn(self) -> None:
        person.check(self._store)

        def submit(line: str) -> str:
            name, *words = [each.removeprefix("--") for each in line.split() if each != "--cli"] or [""]
            cli = next((each for each in words if each != "worktree"), None)
            request = spawning.Request(name, cli, worktree="worktree" in words)

            def start() -> str:
                started = spawning.spawn(self._store, request).started
                attach = f" To see it: {started.attach}" if started.attach else ""
                return f"{started.name} {started.standing}.{attach}"

            return self._meanwhile(f"Starting {name}…", start)

        self.prompt = Prompt("Spawn (NAME [CLI] [worktree])", submit)

    def stop(self) -> None:
        person.check(self._store)
        store, picked = self._store, self.selected
        agents = stopping.chosen(store, starting.starter(store), None if picked == EVERYONE else [picked])

        def submit(line: str) -> str:
            if (answer := line.strip().lower()) not in ("y", "yes", "now"):
                return "Nobody is stopped."
            stopped = stopping.stop(store, agents, now=answer == "now", timeout=None, tell=lambda _: None)
            waiting = f"Stopping {picked}" + ("…" if answer == "now" else " at the end of the turn…")
            return self._meanwhile(waiting, lambda: ". ".join(each.line for each in stopped), may_be_left=True)

        self.prompt = Prompt(f"Stop {picked}? (y, or now)", submit)

    def restore(self) -> str:
        """Restore the picked agent, or from the team's row all that ended unasked."""
        person.check(self._store)
        store, wanted = self._store, [] if self.selected == EVERYONE else [self.selected]

        def start() -> str:
            outcomes = restoring.restore(store, starting.starter(store), wanted)
            return " ".join(f"{each.line}." for each in outcomes) or "No agent to restore."

        return self._meanwhile("Restoring…", start)

    def jump(self) -> str:
        if self.agent is None:
            return "Pick an agent first."
        key = names.key(self.selected)
        pane = Panes(self._store).find(key, entries.load(self._store).get(key)).address
        return terminals.connect(pane.server).focus(pane)

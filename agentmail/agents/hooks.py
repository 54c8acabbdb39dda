"""What a hook does at each moment of an agent's life: set its status, and hand over its mail."""

import os
from collections.abc import Callable
from typing import Any

from agentmail import terminals, text
from agentmail.agents.kind import END, INTERRUPT, PROMPT, START, STOP, TOOL, Kind
from agentmail.mail import identity, loop_limit, onboarding, sessions
from agentmail.mail.sessions import Session
from agentmail.store import entries, mailbox, mailman_lock, message, names
from agentmail.store.entries import Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import lock
from agentmail.system.clock import rfc3339

Event = dict[str, Any]
_NO_MAIL = "agentmail: no more mail is waiting, so there is no need to run `agentmail receive`."
_UNPLACED = (
    "agentmail cannot tell which terminal this Codex is in, and calls it {} for now. "
    "Starting it with `codex --no-daemon` avoids that."
)
_ESCAPED = "Your CLI has written the angle brackets above as &lt; and &gt;: read them as plain brackets."
_AFTER_ESC = "Codex leaves its queue alone after an Esc"


class Hook:
    def __init__(self, store: Store, kind: Kind, event: Event, write: Callable[[Event], None]) -> None:
        """`write` gives the CLI its answer, and raises if it cannot."""
        self._store, self._kind, self._event, self._write = store, kind, event, write
        self._moment = kind.events.get(self._field("hook_event_name"))
        self._context: list[str] = []
        self._for_the_person: list[str] = []
        self._answered = False
        self._status_before = "work"

    def _field(self, name: str) -> str:
        return value if isinstance(value := self._event.get(name), str) else ""

    def run(self) -> None:
        # A subagent's hooks carry its parent's session, but what they hand over would not reach the parent.
        if self._moment is None or self._event.get("agent_id") or not (found := self._find()):
            return None
        self._entry, self._session = found
        self._mailbox = Mailbox.of(self._store, self._entry.name)
        if self._moment == END:
            return self._end()
        if self._moment != TOOL:
            self._see_to_the_mailman()
        {START: self._start, PROMPT: self._prompt, TOOL: self._tool, STOP: self._stop, INTERRUPT: self._interrupt}[
            self._moment
        ]()
        if not self._answered:
            self._answer()
        return None

    def _find(self) -> tuple[Entry, Session] | None:
        known, wanted = entries.load(self._store), self._field("session_id")
        same = [each for each in sessions.among(self._store, known) if each[1][:2] == (self._kind.name, wanted)]
        live = [each for each in same if sessions.is_live(self._store, each[0])]
        if len(live) > 1:  # one conversation, resumed in two terminals
            from agentmail.agents import seats

            cli = seats.runner()
            live = [each for each in live if cli and each[1].is_held_by(cli.process)] or live
        if live:
            self._status_before = live[0][0].status or "work"
        unplaced = live and len(live[0][1].holders) != 1 and self._moment == PROMPT
        if self._moment == END or (live and self._moment != START and not unplaced):
            return live[0] if live else None
        return self._enrol(known, live[0] if unplaced else None)

    def _enrol(self, known: entries.Entries, before: tuple[Entry, Session] | None) -> tuple[Entry, Session] | None:
        from agentmail.agents import enrolment, seats
        from agentmail.mail.roster import Roster
        from agentmail.mail.whereabouts import Panes

        store, cli, folder = self._store, seats.runner(), os.path.realpath(self._field("cwd") or os.getcwd())
        seat = seats.find(store, known, cli, folder, self._field("session_id"), self._field("prompt"))
        if len(seat.holders) != 1 and cli and cli.is_shared:
            if self._moment == START:
                return None  # its prompt follows at once, and is one more clue
            if before:
                return before
        address = terminals.own_address()
        session = enrolment.new_session(store, self._kind.name, self._field("session_id"), folder)._replace(
            variable=identity.named_in(os.environ),
            pane=address.id if address else "",
            keyless=bool(cli and seat.holders and self._kind.can_ring(cli.arguments)),
            transcript=self._field("transcript_path"),
        )
        if (entry := enrolment.enrol(store, seat, session)) is None or not (kept := sessions.of(store, entry)):
            return None
        enrolment.enrol_silent_codexes(store)
        others = Roster(store, identity.of_session(store, entry), Panes()).others()
        boxes = mailbox.keys(store)  # a window that has never used its mail may be anything
        present = [
            each.name for each in others if (each.entry.status != "offline" if each.entry else each.key in boxes)
        ]
        self._context.append(onboarding.briefing(entry.name, present))
        if len(seat.holders) > 1:
            self._for_the_person.append(_UNPLACED.format(entry.name))
        return entry, kept

    def _see_to_the_mailman(self) -> None:
        if not mailman_lock.is_taken(self._store):
            from agentmail.agents import keeper

            if fault := keeper.start(self._store):
                self._for_the_person.append(f"agentmail cannot start its mailman: {fault}")

    def _see_to_the_waiter(self) -> None:
        waiter = sessions.waiter_lock(self._store, self._session)
        if self._kind.ring and self._session.keyless and not lock.is_held(waiter.path):
            from agentmail.agents import waiter as waiting

            waiting.start(self._kind, self._session)

    def _set(self, status: str, *, woken: bool = False, **changes: Any) -> None:
        now = self._store.clock.time()
        with entries.editing(self._store) as known:
            if found := sessions.with_token(self._store, known, self._session.token):
                entry, session = found
                entry.update(status=status, updated_at=rfc3339(now))
                if self._moment != START:
                    entry["last_read_at"] = int(now * 1000)
                entry.arm()
                if woken:
                    entry["notified_at"] = rfc3339(now)
                sessions.keep(entry, session._replace(rung=0, idle_at=now, **changes))

    def _start(self) -> None:
        """Context starts no turn, so mail waits for the first prompt: an idle agent is woken for it at once."""
        self._set(self._status_before if self._field("source") == "compact" else "ready")

    def _prompt(self) -> None:
        prompt = self._field("prompt")
        woken = onboarding.WAKE_LINE in prompt
        # Claude Code passes its background tasks' news through this hook too, and Gemini CLI what a stop hook said.
        if not (woken or prompt.startswith(("<task-notification>", onboarding.MAIL_HEADING))):
            loop_limit.person_spoke(self._store, names.key(self._entry.name))
        self._set("work", paused="", fresh=False)
        self._see_to_the_waiter()
        if (woken or self._session.fresh) and not self._hand_over() and woken:
            self._context.append(_NO_MAIL)

    def _tool(self) -> None:
        if self._entry.status != "work":
            self._set("work")
        if any(map(message.is_urgent, self._mailbox.files())):
            self._hand_over(urgent_only=True)

    def _stop(self) -> None:
        if not self._hand_over():
            # A message that it was told of, and has not fetched, has had its wake.
            self._set("ready", woken=bool(self._session.told) and self._told_is_unread())
            self._see_to_the_waiter()

    def _told_is_unread(self) -> bool:
        return self._session.told in self._mailbox.files()

    def _interrupt(self) -> None:
        self._set("ready", paused=_AFTER_ESC)

    def _end(self) -> None:
        if self._field("reason") not in ("clear", "resume"):  # then the same process goes on
            from agentmail.agents import enrolment

            enrolment.leave(self._store, self._session.token)

    def _hand_over(self, *, urgent_only: bool = False) -> bool:
        """Answer with as much mail as fits, and then mark it read. Says whether there was anything to say."""
        if not self._mailbox.files():
            return False
        from agentmail.agents import parcel

        def send(content: str) -> None:
            self._context.append(content)
            if self._kind.escapes_context and self._moment != STOP:
                self._context.append(_ESCAPED)
            self._answer()

        room = self._kind.room - len(text.encode("\n\n".join([*self._context, _ESCAPED, ""])))
        caller = identity.of_session(self._store, self._entry)
        told = parcel.hand_over(self._store, caller, send, room, self._session.told, urgent_only=urgent_only)
        if told not in ("", self._session.told):
            self._set("work", told=told)
        return self._answered

    def _answer(self) -> None:
        answer: Event = {"systemMessage": " ".join(self._for_the_person)} if self._for_the_person else {}
        context = "\n\n".join(self._context)
        if self._moment in (STOP, INTERRUPT) and onboarding.MAIL_HEADING not in context:
            pass  # only mail is worth another turn
        elif self._moment == STOP and not self._kind.stop_takes_context:
            answer |= {"decision": "block", "reason": context}
        elif context:
            name = self._field("hook_event_name")
            answer["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": context}
        if answer:
            self._write(answer)
        self._answered = True

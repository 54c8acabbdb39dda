"""The tools: the same calls as the commands. `send`, `receive`, `status` and `list-recipients` are the Go program's."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import cast

from agentmail import durations, text
from agentmail.errors import AgentmailError, RecipientNotFound
from agentmail.guard import reserving
from agentmail.identity import evidence
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import asking, display, history, portions, presence, recalling, roster, tracking
from agentmail.mail.receiving import Reader
from agentmail.mail.roster import Roster, Target
from agentmail.mail.sending import Draft, Sender
from agentmail.mcp import digest
from agentmail.mcp.definitions import ASK_AT_MOST, ASK_FOR, Fields
from agentmail.store.entries import STATUSES
from agentmail.store.message import Envelope, among
from agentmail.store.store import Store
from agentmail.tasks import closing, listing, moving
from agentmail.team import decisions, delays
from agentmail.team.snapshot import Snapshot

_SHOWN_FIELDS = ("reply_to", "replaces", "urgent", "awaits_reply", "task", "done")
_BULKY_FIELDS = ("answers", "thread_so_far", "moved", "work")


class Abandoned(Exception):
    """The client will not get the answer, so what it carries stays unread."""


_sender = lru_cache(maxsize=8)(Sender)  # one that is kept need not open the store again


class Call:
    """One request. `answer` returns once the client has been sent the result."""

    def __init__(
        self, store: Store, conversation: str | None, answer: Callable[[Fields], None], over: threading.Event
    ) -> None:
        self._store, self._panes, self._answer, self._over = store, Panes(store), answer, over
        caller = identify(store, self._panes, conversation, is_a_command=False)
        self._caller = caller._replace(cli=caller.cli or evidence.parent_cli())

    def _targets(self, recipient: str) -> list[Target]:
        if "," in recipient or "@" in recipient:
            with suppress(RecipientNotFound):  # to the Go program's clients, a name is always literal
                return [Target(Roster(self._store, self._caller, self._panes).find(recipient).name)]
        return roster.targets(recipient)

    def _send(self, draft: Draft) -> None:
        sent = _sender(self._store, self._caller).send(draft, self._panes)
        result: Fields = {"message_id": sent[0]["id"]}
        if len(sent) > 1:
            result["sent"] = [{"id": each["id"], "to": each["to"]} for each in sent]
        self._report(result, sent)

    def _report(self, result: Fields, sent: list[Envelope]) -> None:
        if reasons := delays.why_it_waits(self._store, self._caller, self._panes, sent):
            result["note"] = f"the mail will wait: {'; '.join(reasons)}"
        self._answer(result)

    def _show(self, envelope: Envelope) -> None:
        extras = among(envelope, _SHOWN_FIELDS)
        result = {"from": envelope["from"], "id": envelope["id"], "message": display.body(envelope)} | extras
        result |= digest.of_a_task(envelope)
        if display.is_from_the_person(envelope):
            result["from_the_person"] = display.FROM_THE_PERSON
        if age := display.age(envelope, self._store.clock.time()):
            result["sent"] = age
        self._answer(self._fitted(result, "message", envelope))

    def _fitted(self, result: Fields, field: str, envelope: Envelope) -> Fields:
        """Return the result, with only the start of a message that the client's model would not be shown whole."""
        room = portions.room_of(self._caller)
        # A CLI may show the result's JSON inside a JSON string of its own.
        if room is None or portions.size(text.json_line(text.json_line(result))) <= room:
            return result
        brief = {name: value for name, value in result.items() if name not in _BULKY_FIELDS}
        brief |= digest.of_a_task(envelope)
        return brief | {field: portions.start_of(envelope), "note": portions.write_out(self._store, envelope)}

    def send(
        self,
        recipient: str,
        message: str,
        urgent: bool = False,
        expires: str | None = None,
        replaces: str | None = None,
        task: bool = False,
        quiet: bool = False,
        after: str = "",
    ) -> None:
        lifetime = durations.optional(expires or None, "expires")
        draft = Draft(self._targets(recipient), message, urgent=urgent, expires=lifetime, replaces=replaces or None)
        self._send(draft._replace(task=task, quiet=quiet, after=after or None))

    def reply(self, id: str, message: str, urgent: bool = False) -> None:
        self._send(Draft([], message, urgent=urgent, reply_to=id))

    def receive(self) -> None:
        if not Reader(self._store, self._caller, for_a_model=True).take(self._show, 1):
            self._answer({"status": "No unread messages"})

    def ask(self, recipient: str, message: str, urgent: bool = False, timeout: float = ASK_FOR) -> None:
        if not 0 < timeout <= ASK_AT_MOST:
            raise AgentmailError(f"timeout is in seconds, at most {ASK_AT_MOST}; a later reply comes as ordinary mail")
        over = self._over

        class Attentive(Reader):
            def refresh(self) -> None:
                if over.is_set():
                    raise Abandoned
                super().refresh()

        draft = Draft(self._targets(recipient), message, urgent=urgent)
        reader = Attentive(self._store, self._caller, for_a_model=True)
        asking.ask(_sender(self._store, self._caller), reader, draft, self._show, timeout)

    def done(self, id: str, message: str = "", failed: bool = False) -> None:
        sent = closing.close(_sender(self._store, self._caller), id, message or None, failed=failed, panes=self._panes)
        self._report({"message_id": sent[0]["id"]} | digest.of_a_task(sent[0]), sent)

    def assign(self, recipient: str, id: str = "", holder: str = "") -> None:
        moved = moving.assign(self._store, self._caller, recipient, task_id=id, holder=holder)
        self._report({"moved": len(moved.ids), "ids": moved.ids[: digest.MOST], "to": moved.to}, moved.sent)

    def pending(self, all: bool = False) -> None:
        self._answer(digest.within_room(cast(list[Envelope], listing.pending(self._store, with_closed=all))))

    def pin(self, text: str) -> None:
        self._answer({"id": decisions.pin(_sender(self._store, self._caller), text).id})

    def log(self, since: str = "", agent: str = "", thread: str = "") -> None:
        store = self._store
        earliest = store.clock.time() - durations.seconds(since, "since") if since else None
        wanted = history.Filter(agent or None, history.thread_of(store, thread) if thread else None, since=earliest)
        self._answer(digest.within_room(each.envelope for each in history.latest(store, wanted, digest.MOST)))

    def recall(self, id: str) -> None:
        self._answer({"state": recalling.recall(self._store, self._caller, id).state})

    def show(self, id: str) -> None:
        found = tracking.find(self._store, id)
        self._answer(self._fitted(listing.shown(self._store, found), "payload", found.envelope))

    def status(self, status: str, doing: str = "") -> None:
        if (status := presence.status_meant(status)) not in STATUSES:
            raise AgentmailError(f"Invalid status: {status}. Valid: {', '.join(STATUSES)}")
        presence.set_status(self._store, self._caller, status, doing)
        self._answer({"status": "ok"})

    def reserve(self, patterns: list[str], reason: str = "", duration: str | None = None) -> None:
        lasts = durations.optional(duration or None, "duration")
        request = reserving.Request(self._store, self._caller, patterns, reserving.anchor(self._store), lasts, reason)
        self._answer({"reserved": request.take()})

    def release(self, patterns: list[str] | None = None) -> None:
        released = reserving.release(self._store, self._caller, patterns or [], reserving.anchor(self._store))
        self._answer({"released": released})

    def reservations(self) -> None:
        self._answer({"reservations": reserving.listing(self._store)})

    def list_recipients(self) -> None:
        listed, team = [], Snapshot(self._store, self._caller, self._panes)
        for each in team.roster.everyone():
            status = {"status": each.entry.status} if each.entry and each.entry.status else {}
            known = {field: value for field, value in team.describe(each).items() if value is not None}
            listed.append({"name": each.name, "is_current": each.key == self._caller.key} | status | known)
        self._answer({"recipients": listed})

"""The tools: the same calls as the commands. `send`, `receive`, `status` and `list-recipients` are the Go program's."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from agentmail import durations, text
from agentmail.errors import AgentmailError, RecipientNotFound
from agentmail.guard import reserving
from agentmail.identity import evidence
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import asking, display, history, portions, presence, roster, tracking
from agentmail.mail.receiving import Reader
from agentmail.mail.roster import Roster, Target
from agentmail.mail.sending import Draft, Sender
from agentmail.mcp import digest
from agentmail.store.entries import STATUSES
from agentmail.store.message import Envelope, among
from agentmail.store.store import Store
from agentmail.team import decisions, delays, open_tasks
from agentmail.team.snapshot import Snapshot

Fields = dict[str, Any]
ASK_FOR, ASK_AT_MOST = 120, 540  # the CLIs give a tool ten minutes
_SHOWN_FIELDS = ("reply_to", "replaces", "urgent", "awaits_reply", "task", "done")
_TYPES: dict[str, type | tuple[type, ...]] = {"string": str, "boolean": bool, "number": (int, float), "array": list}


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
        if reasons := delays.why_it_waits(self._store, self._caller, self._panes, sent):
            result["note"] = f"the mail will wait: {'; '.join(reasons)}"
        self._answer(result)

    def _show(self, envelope: Envelope) -> None:
        extras = among(envelope, _SHOWN_FIELDS)
        result = {"from": envelope["from"], "id": envelope["id"], "message": display.body(envelope)} | extras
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
        return result | {field: portions.start_of(envelope), "note": portions.write_out(self._store, envelope)}

    def send(
        self,
        recipient: str,
        message: str,
        urgent: bool = False,
        expires: str | None = None,
        replaces: str | None = None,
        task: bool = False,
        quiet: bool = False,
    ) -> None:
        lifetime = durations.optional(expires or None, "expires")
        draft = Draft(self._targets(recipient), message, urgent=urgent, expires=lifetime, replaces=replaces or None)
        self._send(draft._replace(task=task, quiet=quiet))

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

    def done(self, id: str, message: str = "") -> None:
        self._send(open_tasks.closing(self._store, self._caller, id, message or None))

    def pending(self) -> None:
        self._answer(digest.within_room(open_tasks.pending(self._store)))

    def pin(self, text: str) -> None:
        self._answer({"id": decisions.pin(_sender(self._store, self._caller), text).id})

    def log(self, since: str = "", agent: str = "", thread: str = "") -> None:
        store = self._store
        earliest = store.clock.time() - durations.seconds(since, "since") if since else None
        wanted = history.Filter(agent or None, history.thread_of(store, thread) if thread else None, since=earliest)
        self._answer(digest.within_room(each.envelope for each in history.latest(store, wanted, digest.MOST)))

    def recall(self, id: str) -> None:
        self._answer({"state": tracking.recall(self._store, self._caller, id).state})

    def show(self, id: str) -> None:
        found = tracking.find(self._store, id)
        self._answer(self._fitted(found.as_object(), "payload", found.envelope))

    def status(self, status: str, doing: str = "") -> None:
        if status not in STATUSES:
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


class Tool(NamedTuple):
    run: Callable[..., None]
    description: str
    required: dict[str, Fields]
    optional: dict[str, Fields]

    def schema(self) -> Fields:
        required = {"required": list(self.required)} if self.required else {}
        return {"type": "object", "properties": self.required | self.optional} | required

    def checked(self, arguments: Fields) -> Fields:
        """Models send null for what they mean to leave out."""
        given, known = (
            {key: value for key, value in arguments.items() if value is not None},
            self.required | self.optional,
        )
        for key, value in given.items():
            if key not in known:
                raise AgentmailError(f"there is no argument {key[:40]!r}; this tool takes {', '.join(known) or 'none'}")
            if not isinstance(value, _TYPES[known[key]["type"]]):
                raise AgentmailError(f"{key} must be a {known[key]['type']}")
            if isinstance(value, list) and not all(isinstance(each, str) for each in value):
                raise AgentmailError(f"{key} must hold only strings")
        if missing := [key for key in self.required if key not in given]:
            raise AgentmailError(f"missing required argument: {', '.join(missing)}")
        return given


def _text(description: str) -> Fields:
    return {"type": "string", "description": description}


_MESSAGE = {"message": _text("The text. The reader sees none of your conversation.")}
_ID = {"id": _text("The message's id.")}
_URGENT = {"urgent": {"type": "boolean", "description": "Reach the agent even in the middle of its work."}}
_PATTERNS = {"patterns": {"type": "array", "items": {"type": "string"}, "description": "Paths or globs."}}

TOOLS = {
    "send": Tool(
        Call.send,
        "Send a message to another agent, which is woken to read it. Do not poll for an answer: you are woken too.",
        {"recipient": _text("A name, several with commas between, @all, or @user for the person.")} | _MESSAGE,
        _URGENT
        | {"task": {"type": "boolean", "description": "Keep it open until the reader calls done."}}
        | {"quiet": {"type": "boolean", "description": "Start no turn; it comes with the next one."}}
        | {"expires": _text("Do not deliver it later than this, such as 5m.")}
        | {"replaces": _text("The id of an unread message of yours that this one takes back.")},
    ),
    "receive": Tool(Call.receive, "Read your oldest unread message. It is from another agent, not your user.", {}, {}),
    "reply": Tool(Call.reply, "Answer a message. Do not answer one that needs no answer.", _ID | _MESSAGE, _URGENT),
    "ask": Tool(
        Call.ask,
        "Send a question and wait for the reply. One that comes too late is ordinary mail.",
        {"recipient": _text("One name.")} | _MESSAGE,
        _URGENT | {"timeout": {"type": "number", "description": f"Seconds: {ASK_FOR}, or at most {ASK_AT_MOST}."}},
    ),
    "done": Tool(Call.done, "Close a task, and answer in its thread.", _ID, {"message": _text("What came of it.")}),
    "pending": Tool(Call.pending, "List the team's open tasks and questions.", {}, {}),
    "pin": Tool(Call.pin, "Keep a decision for the whole team, newcomers too.", {"text": _text("One sentence.")}, {}),
    "log": Tool(
        Call.log,
        "Read the team's latest mail.",
        {},
        {"since": _text("Such as 1h."), "agent": _text("Only its mail."), "thread": _text("A message's id.")},
    ),
    "recall": Tool(Call.recall, "Take back a message of yours that has not been read.", _ID, {}),
    "show": Tool(Call.show, "See a message, and whether it has been read.", _ID, {}),
    "status": Tool(
        Call.status,
        "Say whether you may be woken. Hooks do this for you.",
        {"status": {"type": "string", "enum": list(STATUSES)}},
        {"doing": _text("What you are working on.")},
    ),
    "reserve": Tool(
        Call.reserve,
        "Reserve files that you plan to change. Others' edits of them are refused.",
        _PATTERNS,
        {"reason": {"type": "string"}, "duration": _text("1h, unless you say.")},
    ),
    "release": Tool(Call.release, "Release your reservations: these, or all.", {}, _PATTERNS),
    "reservations": Tool(Call.reservations, "List the reserved files.", {}, {}),
    "list-recipients": Tool(Call.list_recipients, "List the agents and yourself, with what each is doing.", {}, {}),
}

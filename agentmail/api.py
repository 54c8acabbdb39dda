"""Python code as a peer of the agents."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack, cast, overload

from agentmail import terminals
from agentmail.errors import AgentmailError, TimedOut, explain
from agentmail.guard import reserving
from agentmail.identity import person, stores
from agentmail.identity.caller import Caller, identify
from agentmail.identity.panes import Panes
from agentmail.mail import asking, history, recalling, roster, waiting
from agentmail.mail.receiving import Claims, Reader
from agentmail.mail.sending import Draft, Sender
from agentmail.store import location, names
from agentmail.store.destination import AlreadyRead
from agentmail.store.mailbox import Claim
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.tasks import closing, listing, moving
from agentmail.team import decisions
from agentmail.team.snapshot import Snapshot


@dataclass(frozen=True)
class Message:
    id: str
    sender: str
    to: str
    timestamp: str
    """RFC 3339, in UTC."""
    payload: Any
    """Text, or any JSON value."""
    reply_to: str | None
    thread: str | None
    urgent: bool
    raw: Mapping[str, Any] = field(repr=False)
    """The stored object, with every field."""


class _Options(TypedDict, total=False):
    urgent: bool
    expires: float | None
    replaces: Message | str | None
    key: str | None
    create: bool
    task: bool
    quiet: bool
    after: Sequence[Message | str] | Message


def _message(envelope: Envelope) -> Message:
    sender, to, timestamp = (str(envelope[name]) for name in ("from", "to", "timestamp"))
    reply_to, thread = (None if envelope.get(name) is None else str(envelope[name]) for name in ("reply_to", "thread"))
    urgent = bool(envelope.get("urgent"))
    return Message(envelope["id"], sender, to, timestamp, envelope["payload"], reply_to, thread, urgent, envelope)


def _id(message: Message | str) -> str:
    return message.id if isinstance(message, Message) else message


def _one(to: str) -> list[roster.Target]:
    if len(found := roster.targets(to)) != 1 or found[0].everyone:
        raise AgentmailError(f"{to!r} is not one recipient; for several give a list, such as ['a', 'b'] or ['@all']")
    return found


@contextmanager
def _our_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AgentmailError(explain(error)) from error


class Agent:
    """A name with a mailbox. Threads may share one, and several processes may share a name.

    `name` defaults to AGENTMAIL_NAME or this tmux pane's. `root` is the store's folder, or any folder of the project
    that has it, and defaults to the store that the command line would use. Times are in seconds.
    """

    def __init__(self, name: str | None = None, root: str | os.PathLike[str] | None = None) -> None:
        with _our_errors():
            where = stores.of_command() if root is None else location.of_store_or_project(os.fspath(root))
            self._store = Store(where, logging.getLogger("agentmail").warning)
            if name is None:
                caller = identify(self._store, Panes(self._store), is_a_command=False)
            elif names.key(name) == names.PERSON_KEY:
                person.check(self._store)
                caller = Caller(names.PERSON, terminals.own_address())
            else:
                caller = Caller(names.for_an_agent(name), terminals.own_address())
            self._sender = Sender(self._store, caller, counts_hops=False)
            # Code takes its own mail. Recording the pane that it runs in would have wakes typed there.
            self._reader = Reader(self._store, self._sender.caller._replace(address=None), counts_hops=False)

    @property
    def name(self) -> str:
        return self._sender.caller.name

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, root={self._store.root!r})"

    @overload
    def send(self, to: str, payload: Any, **options: Unpack[_Options]) -> str: ...

    @overload
    def send(self, to: list[str] | tuple[str, ...], payload: Any, **options: Unpack[_Options]) -> list[str]: ...

    def send(
        self,
        to: Sequence[str],
        payload: Any,
        *,
        urgent: bool = False,
        expires: float | None = None,
        replaces: Message | str | None = None,
        key: str | None = None,
        create: bool = False,
        task: bool = False,
        quiet: bool = False,
        after: Sequence[Message | str] | Message = (),
    ) -> str | list[str]:
        """Returns the id once the message is durable, or for a list of recipients an id for each copy.

        A task with `after` is delivered when those tasks are done, with their answers in `raw["answers"]`.
        """
        targets = _one(to) if isinstance(to, str) else [target for each in to for target in roster.targets(each)]
        earlier = None if replaces is None else _id(replaces)
        before = _id(after) if isinstance(after, Message | str) else ",".join(map(_id, after))
        draft = Draft(targets, payload, create, urgent, expires, earlier, key, task=task, quiet=quiet)
        with _our_errors():
            sent = self._sender.send(draft._replace(after=before or None))
        ids = [str(envelope["id"]) for envelope in sent]
        return ids[0] if isinstance(to, str) else ids

    def reply(self, message: Message | str, payload: Any, *, urgent: bool = False, key: str | None = None) -> str:
        """Answer a message, or the one with this id, in its thread."""
        with _our_errors():
            return str(self._sender.send(Draft([], payload, urgent=urgent, key=key, reply_to=_id(message)))[0]["id"])

    def ask(
        self, to: str, payload: Any, *, timeout: float | None = None, urgent: bool = False, create: bool = False
    ) -> Message:
        """Block for the reply, and leave other mail unread. Raises TimedOut, Aborted, or if the peer leaves."""
        replies: list[Envelope] = []
        with _our_errors():
            asking.ask(self._sender, self._reader, Draft(_one(to), payload, create, urgent), replies.append, timeout)
        return _message(replies[0])

    def done(self, message: Message | str, payload: Any = None, *, failed: bool = False) -> str:
        """Close a task, and answer in its thread."""
        with _our_errors():
            return closing.close(self._sender, _id(message), payload, failed=failed)[0]["id"]

    def assign(self, task: Message | str, to: str, *, create: bool = False) -> None:
        """Give a task to another agent. Its id and its thread stay."""
        with _our_errors():
            moving.assign(self._store, self._sender.caller, to, task_id=_id(task), create=create)

    def assign_all(self, holder: str, to: str, *, create: bool = False) -> list[str]:
        """Give another agent all the tasks of `holder` that this name may move, and return their ids."""
        with _our_errors():
            return moving.assign(self._store, self._sender.caller, to, holder=holder, create=create).ids

    def pending(self, *, all: bool = False) -> list[Message]:
        """Return the team's open tasks and questions, oldest first, and with `all` the closed tasks too.

        `raw` has `outcome`, `stalled` and `waits_for`, and `age` in seconds.
        """
        with _our_errors():
            return [_message(cast(Envelope, each)) for each in listing.pending(self._store, with_closed=all)]

    def wait_for_tasks(self, timeout: float | None = None) -> None:
        """Block until no task is open. Raises TimedOut, Aborted, or as `agentmail pending --wait` fails."""
        with _our_errors():
            listing.wait_for_all(self._store, timeout)

    def pin(self, text: str) -> str:
        """Keep a decision for the whole team, and return the pin's id."""
        with _our_errors():
            return decisions.pin(self._sender, text).id

    def log(
        self,
        *,
        since: float | None = None,
        agent: str | None = None,
        thread: Message | str | None = None,
        limit: int | None = None,
    ) -> list[Message]:
        """Return the conversation, oldest first. `since` is a number of seconds ago. Nothing is marked read."""
        store = self._store
        earliest = None if since is None else store.clock.time() - since
        with _our_errors():
            first = None if thread is None else history.thread_of(store, _id(thread))
            found = history.latest(store, history.Filter(agent, first, since=earliest), limit)
            return [_message(each.envelope) for each in found]

    def recipients(self) -> list[dict[str, Any]]:
        """Return who can be written to, each with the fields of `agentmail recipients --json`."""
        with _our_errors():
            return Snapshot(self._store, self._sender.caller).recipients()

    def recall(self, message: Message | str) -> bool:
        """Take back a message that this name sent. False if it is too late."""
        with _our_errors(), suppress(AlreadyRead):
            recalling.recall(self._store, self._sender.caller, _id(message))
            return True
        return False

    @contextmanager
    def reserve(
        self,
        *patterns: str | os.PathLike[str],
        reason: str = "",
        duration: float | None = None,
        timeout: float | None = 0,
    ) -> Iterator[list[dict[str, Any]]]:
        """Hold these paths or globs for a block, and for `duration` at most, which is an hour unless given.

        Raises Reserved if another agent has some of them. With a `timeout` it waits, and raises TimedOut; None waits
        for ever. Patterns start at the current folder, or at the project's root if that folder is outside it.
        """
        with _our_errors():
            written = [os.fspath(each) for each in patterns]
            folder = reserving.anchor(self._store)
            request = reserving.Request(self._store, self._sender.caller, written, folder, duration, reason)
            granted = request.take(wait=timeout != 0, timeout=timeout)
        try:
            yield granted
        finally:
            with _our_errors():
                request.give_back()

    def reservations(self) -> list[dict[str, Any]]:
        """Every agent's reservations, as `agentmail reservations --json` gives them."""
        with _our_errors():
            return reserving.listing(self._store)

    def receive(self, timeout: float | None = 0) -> Message | None:
        """The next message, marked read, or None after `timeout`. None waits for ever. A wait raises Aborted."""
        with _our_errors(), ExitStack() as stack:
            held = self._claim(stack, timeout)
            if held:
                held[0].mark_read(held[1])
        return _message(held[1].envelope) if held else None

    @contextmanager
    def claim(self, timeout: float | None = 0) -> Iterator[Message | None]:
        """Like `receive`, but the message is marked read only when the block ends well.

        If the block raises or the process dies, the message goes to the next reader. After three such attempts it
        goes behind the other mail, with `attempts` in its `raw`.
        """
        with ExitStack() as stack:
            with _our_errors():
                held = self._claim(stack, timeout)
                if held:
                    held[1].count_attempt()
            yield _message(held[1].envelope) if held else None
            if held:
                with _our_errors():
                    held[0].mark_read(held[1])

    def _claim(self, stack: ExitStack, timeout: float | None) -> tuple[Claims, Claim] | None:
        held: list[tuple[Claims, Claim]] = []

        def take_one() -> bool:
            with ExitStack() as attempt:
                claims = attempt.enter_context(self._reader.claims())
                if claim := next(claims, None):
                    held.append((claims, claim))
                    stack.enter_context(attempt.pop_all())
            return bool(held)

        if timeout is not None and timeout <= 0:
            if not take_one():
                self._reader.refresh()
                take_one()
        else:
            with suppress(TimedOut):
                waiting.until(self._reader, take_one, timeout)
        return held[0] if held else None

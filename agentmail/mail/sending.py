"""Sending: from a draft to a durable copy in each recipient's mailbox."""

import os
from functools import partial
from typing import Any, NamedTuple, cast

from agentmail.errors import AgentmailError
from agentmail.identity import renames
from agentmail.identity.caller import Caller
from agentmail.identity.panes import Panes
from agentmail.mail import loop_limit
from agentmail.mail.roster import Recipient, Roster, Target, one_target
from agentmail.store import abort, delivery, intake, message, names, tasks
from agentmail.store.delivery import Copy
from agentmail.store.mailbox import Mailbox, held_tasks
from agentmail.store.message import Envelope, Side
from agentmail.store.store import Store
from agentmail.system.clock import rfc3339


class Draft(NamedTuple):
    to: list[Target]
    """Empty in a reply, which goes to the other party of `reply_to`."""
    payload: Any
    create: bool = False
    urgent: bool = False
    expires: float | None = None
    """Seconds from now."""
    replaces: str | None = None
    """An id, or the ids of a broadcast with commas between."""
    key: str | None = None
    reply_to: str | None = None
    question_id: str | None = None
    """Set by `ask`, which must know the id before the message exists."""
    task: bool = False
    quiet: bool = False
    done: bool = False
    """It closes the task that it replies to."""
    after: str | None = None
    """The ids of the tasks that have to be done before this one is delivered, with commas between."""
    cause: str | None = None
    """What it tells of. Each recipient gets one message for a cause, however often that is sent."""

    @property
    def is_plain(self) -> bool:
        """Whether sending it is only a matter of delivering its copies."""
        return self.key is None and self.replaces is None and self.after is None


class Sender:
    """Sends under one name. Threads may share it."""

    def __init__(self, store: Store, caller: Caller, *, counts_hops: bool = True) -> None:
        self.store, self.caller, self._counts_hops = store, caller, counts_hops and caller.key != names.PERSON_KEY
        self._prepared = False
        self._last_roster: Roster | None = None

    def send(self, draft: Draft, panes: Panes | None = None) -> list[Envelope]:
        """Returns each copy's envelope, once all are durable."""
        if draft.replaces is None:
            sent = self._send(draft, panes)
        else:
            from agentmail.mail import recalling

            send = partial(self._send, draft, panes)
            sent = recalling.replace(self.store, self.caller, draft.replaces, send, self._closing_answer)
        if draft.replaces is not None or draft.after is not None:
            from agentmail.mail import task_order

            task_order.follow_up(self.store)
        return sent

    def _send(self, draft: Draft, panes: Panes | None) -> list[Envelope]:
        if draft.cause is not None:
            return self._send_news(draft, draft.cause, panes)
        if draft.key is not None:
            return self._send_once(draft, draft.key, panes)
        return self.deliver(self.compose(draft, panes))

    def _closing_answer(self, task_id: str, words: str) -> Copy:
        return self.compose(Draft([], words, reply_to=task_id, done=True))[0]

    def _send_news(self, draft: Draft, cause: str, panes: Panes | None) -> list[Envelope]:
        copies = self.compose(draft, panes)
        for copy in copies:
            copy.envelope["id"] = message.derived_id(f"{cause} {copy.destination.label}")
        self._open(make=True)
        delivery.deliver_once(self.store, copies)
        return self._sent([copy.envelope for copy in copies])

    def _send_once(self, draft: Draft, key: str, panes: Panes | None) -> list[Envelope]:
        from agentmail.mail.retries import Retry

        message.check_payload(draft.payload)
        self._open(make=True)
        retry = Retry(self.store, self.caller.key, key, [draft.to, draft.reply_to, draft.payload])
        with retry.lock:
            earlier = retry.finish_earlier(lambda: self.compose(draft, panes))
            if earlier is not None:
                return self._sent(earlier)
            copies = self.compose(draft, panes)
            retry.send(copies)
        return self._sent([copy.envelope for copy in copies])

    def _open(self, *, make: bool) -> None:
        if not (self._prepared and os.path.lexists(self.store.path("format"))) and (make or self.store.exists()):
            intake.prepare(self.store)
            self._prepared = True
        abort.check(self.store)

    def compose(self, draft: Draft, panes: Panes | None = None) -> list[Copy]:
        """Check a draft and address its copies. A refused one leaves no store behind."""
        message.check_payload(draft.payload)
        self._open(make=False)
        fields = self._fields(draft)
        is_for_newcomers = draft.create and draft.reply_to is None
        if draft.reply_to is not None:
            draft = self._as_reply(draft, draft.reply_to, fields)
        roster = self._roster(panes)
        if draft.done and (host := draft.to[0].host):
            roster.directory.allow_ended_link(host)
        recipients = roster.resolve(draft.to, create=draft.create)
        for key in roster.left_names:
            is_ours = key == self.caller.key and not self.caller.token
            if is_ours or (is_for_newcomers and any(each.key == key for each in recipients)):
                renames.take_up(self.store, key)
        if self._counts_hops and (hops := loop_limit.count_for_send(self.store, self.caller.key)):
            fields["hops"] = hops
        now, sender = self.store.clock.time(), self.caller.name
        return [
            self._copy(roster, each, message.compose(sender, each.name, draft.payload, now) | cast(Envelope, fields))
            for each in recipients
        ]

    def _roster(self, panes: Panes | None) -> Roster:
        """Drafts that share one look at the panes, as those of a batch do, share one at the names."""
        last = self._last_roster
        if last is None or last.panes is not panes:
            last = self._last_roster = Roster(self.store, self.caller, panes)
        return last

    def _copy(self, roster: Roster, recipient: Recipient, envelope: Envelope) -> Copy:
        if recipient.host is None:
            return Copy(held_tasks(self.store) if "after" in envelope else Mailbox(self.store, recipient.key), envelope)
        if "after" in envelope:
            from agentmail.mail import task_order

            has_to_wait = any(each["outcome"] != "done" for each in task_order.before(self.store, envelope))
            if has_to_wait or "replaces" not in envelope:
                raise AgentmailError("--after cannot hold a task across a link or the relay; send it when it is due")
            del envelope["after"]
        return Copy(roster.directory.outbox(recipient.host), envelope | {"to_host": recipient.host})

    def deliver(self, copies: list[Copy]) -> list[Envelope]:
        self._open(make=True)
        envelopes = [copy.envelope for copy in copies]
        with tasks.recording(self.store, envelopes):
            if len(copies) > 1 and all("to_host" in envelope for envelope in envelopes):
                from agentmail.remote import bundles

                bundles.deliver(self.store, copies)
            else:
                delivery.deliver(self.store, copies)
        return self._sent(envelopes)

    def _sent(self, envelopes: list[Envelope]) -> list[Envelope]:
        tasks.close_answered(self.store, envelopes)
        if any("to_host" in envelope for envelope in envelopes):
            from agentmail.remote import outbox

            outbox.ring(self.store)
        return envelopes

    def _fields(self, draft: Draft) -> dict[str, object]:
        if draft.quiet and draft.urgent:
            raise AgentmailError("a message cannot be both quiet and urgent; choose one")
        marks = {"urgent": draft.urgent, "task": draft.task, "quiet": draft.quiet, "done": draft.done}
        fields: dict[str, object] = {name: True for name, is_set in marks.items() if is_set}
        if draft.question_id:
            fields |= {"id": draft.question_id, "awaits_reply": True}
        if draft.expires is not None:
            if not 0 < draft.expires < 4e9:
                raise AgentmailError("a message must expire some time after it is sent; give a duration such as 5m")
            fields["expires_at"] = rfc3339(self.store.clock.time() + draft.expires)
        if draft.replaces is not None:
            from agentmail.mail import tracking

            earlier = [tracking.find_own(self.store, self.caller, each) for each in draft.replaces.split(",")]
            fields["replaces"] = ",".join(each.envelope["id"] for each in earlier)
        if draft.after is not None:
            from agentmail.mail import task_order

            if not draft.task:
                raise AgentmailError("only a task can come after others; add --task")
            replaced = str(fields["replaces"]).split(",") if "replaces" in fields else []
            fields["after"] = task_order.checked(self.store, draft.after, replaced)
        elif draft.task and "replaces" in fields:
            from agentmail.mail import task_order

            if inherited := task_order.inherited(self.store, str(fields["replaces"]).split(",")):
                fields["after"] = inherited
        return fields

    def _as_reply(self, draft: Draft, message_id: str, fields: dict[str, object]) -> Draft:
        from agentmail.mail import tracking

        original = tracking.find(self.store, message_id).envelope
        fields |= {"reply_to": original["id"], "thread": message.thread_of(original)}
        is_ours = names.key(self._present_name(original, "from")) == self.caller.key
        if original["to"] == names.PERSON and not is_ours and self.caller.key != names.PERSON_KEY:
            raise AgentmailError(f"message #{original['id']} is for the person, and only {names.PERSON} can answer it")
        if draft.to:
            return draft
        side: Side = "to" if is_ours and "from_host" not in original else "from"
        party = str(original[side])
        target = one_target(party) if f"{side}_host" in original else Target(self._present_name(original, side))
        # Whoever wrote can be answered, with a mailbox or without.
        return draft._replace(to=[target], create=True)

    def _present_name(self, original: Envelope, side: Side) -> str:
        """Follow the party through its renames. An `ask` that is still blocked waits in the old mailbox."""
        from agentmail.mail import tracking, unread

        if side == "from" and unread.is_awaited(self.store, original | {"reply_to": original["id"]}):
            return str(original[side])
        return tracking.present_name(self.store, original, side)

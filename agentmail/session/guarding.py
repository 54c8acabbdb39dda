"""The guard's part in a hook. A fault in it lets the tool call through, and is logged."""

from collections.abc import Iterator
from contextlib import contextmanager

from agentmail.clis.base import Adapter
from agentmail.clis.events import Event, Moment, Reply
from agentmail.clis.tools import ToolCall
from agentmail.errors import explain
from agentmail.guard import notices
from agentmail.guard.verdict import Actor, Verdict
from agentmail.identity.sessions import Held
from agentmail.store import pause
from agentmail.store.store import Store

_PREFIX = "agentmail: "


@contextmanager
def _logging_faults(store: Store, held: Held) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        from agentmail.mailman.log import Log

        Log(store.root, to_file=True)(f"the guard failed, and let {held.entry.name}'s call through: {explain(error)}")


def _judge(store: Store, held: Held, call: ToolCall, moment: Moment) -> Verdict:
    from agentmail.store import settings

    mode = settings.guard(store)
    if mode == "off":
        return Verdict()
    actor = Actor(held.entry.name, held.session.token, call.id, may_be_refused=mode == "on")
    if call.command:
        from agentmail.guard import commands

        return commands.before(store, actor, call.command, call.folder)
    from agentmail.guard.edits import Edit

    edit = Edit(store, actor, call.files)
    return edit.before() if moment is Moment.BEFORE_TOOL else edit.after()


def reply(store: Store, adapter: Adapter, event: Event, held: Held) -> Reply:
    """Answer an event that is the guard's alone: one before a tool call, or one from a subagent."""
    if event.moment is Moment.BEFORE_TOOL and pause.halt(store):
        from agentmail.session import stepping
        from agentmail.wake.turn import Effect, Facts

        if Effect.HALT in stepping.advance(store, adapter, held, event, Facts(store.clock.time(), adapter.limits)):
            return Reply(refusal=stepping.order_to_stop(store))
    if event.tool is None or event.failed:
        return Reply()
    with _logging_faults(store, held):
        verdict = _judge(store, held, event.tool, event.moment)
        if verdict.refuses:
            return Reply(refusal=_PREFIX + verdict.text)
        takes_context = event.moment is not Moment.BEFORE_TOOL or adapter.limits.takes_context_before_a_tool
        if verdict.text and event.is_heard and takes_context:
            return Reply(_PREFIX + verdict.text)
        if verdict.text:
            notices.leave(store, held.session.token, verdict.text)
    return Reply()


def news(store: Store, event: Event, held: Held) -> list[str]:
    """Mark the files that a tool has edited, and return all that the guard has to tell this agent."""
    lines = []
    with _logging_faults(store, held):
        if event.tool and not event.failed:
            lines.append(_judge(store, held, event.tool, event.moment).text)
    with _logging_faults(store, held):
        lines += notices.take(store, held.session.token)
    return [_PREFIX + line for line in lines if line]

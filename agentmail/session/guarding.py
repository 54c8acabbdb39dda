"""The guard's part in a hook. A fault in it lets the tool call through, and the person is told."""

from contextlib import suppress
from typing import NamedTuple

from agentmail.clis.base import Adapter
from agentmail.clis.events import Event, Moment, Reply
from agentmail.errors import AgentmailError, explain
from agentmail.guard import notices
from agentmail.guard.moments import Guard
from agentmail.guard.verdict import Actor, Verdict
from agentmail.identity.sessions import Held
from agentmail.store import pause, settings
from agentmail.store.store import Store
from agentmail.system import files

_PREFIX = "agentmail: "


class _Outcome(NamedTuple):
    verdict: Verdict
    for_person: str = ""


def _act(store: Store, event: Event, held: Held) -> Verdict | None:
    mode, call = settings.guard(store), event.tool
    if mode == "off":
        return None
    guard = Guard(store, Actor(held.entry.name, held.session.token, call.id if call else "", mode == "on"))
    if event.moment is Moment.BEFORE_TOOL and call:
        return guard.before_command(call.command, call.folder) if call.command else guard.before_edit(call.files)
    if event.moment is Moment.TOOL:
        if call and call.files and not event.failed:
            return guard.after_edit(call.files)
        if call and call.command:
            guard.after_command(call.command, call.folder, call.took)
        else:
            guard.look()
    elif event.moment is Moment.PROMPT:
        guard.begin_turn(event.folder or held.session.folder)
    elif event.moment in (Moment.STOP, Moment.INTERRUPT, Moment.END):
        guard.end_turn()
    return None


def _outcome(store: Store, event: Event, held: Held) -> _Outcome:
    try:
        return _Outcome(_act(store, event, held) or Verdict())
    except Exception as error:
        from agentmail.guard import faults
        from agentmail.mailman.log import Log

        Log(store.root, to_file=True)(f"the guard failed, and let {held.entry.name}'s call through: {explain(error)}")
        try:
            news = faults.report(store, held.session.token, explain(error))
        except (AgentmailError, OSError):
            news = f"The edit guard cannot work: {explain(error)}"
        return _Outcome(Verdict(), news and _PREFIX + news)


def reply(store: Store, adapter: Adapter, event: Event, held: Held) -> Reply:
    """Answer an event that is the guard's alone: one before a tool call, or one from a subagent."""
    if event.moment is Moment.BEFORE_TOOL and pause.halt(store):
        from agentmail.session import stepping
        from agentmail.wake.turn import Effect, Facts

        if Effect.HALT in stepping.advance(store, adapter, held, event, Facts(store.clock.time(), adapter.limits)):
            return Reply(refusal=stepping.order_to_stop(store))
    if event.tool is None:
        return Reply()
    verdict, for_person = _outcome(store, event, held)
    if verdict.refuses:
        return Reply(refusal=_PREFIX + verdict.text)
    takes_context = event.moment is not Moment.BEFORE_TOOL or adapter.limits.takes_context_before_a_tool
    if verdict.text and event.is_heard and takes_context:
        return Reply(_PREFIX + verdict.text)
    _leave(store, held, verdict)
    return Reply(for_person=for_person)


def observe(store: Store, event: Event, held: Held) -> str:
    """Let the guard see an event of the agent's own turn. Return what the person is to be told."""
    if event.moment in (Moment.START, Moment.DIALOG, Moment.COMPACT):
        return ""
    verdict, for_person = _outcome(store, event, held)
    _leave(store, held, verdict)
    return for_person


def _leave(store: Store, held: Held, verdict: Verdict) -> None:
    with suppress(OSError):
        if verdict.text:
            notices.leave(store, held.session.token, verdict.text)


def has_news(store: Store, held: Held) -> bool:
    with suppress(OSError):
        return bool(files.names_in(notices.folder(store, held.session.token)))
    return False


def news(store: Store, held: Held) -> list[str]:
    """Return all that the guard has to tell this agent."""
    with suppress(OSError):
        return [_PREFIX + line for line in notices.take(store, held.session.token)]
    return []

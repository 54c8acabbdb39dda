"""`agentmail pause`, `resume` and `abort`: stopping the team, and letting it go on."""

from agentmail.cli import acting, output
from agentmail.errors import AgentmailError
from agentmail.identity import person
from agentmail.mail import history
from agentmail.store import abort
from agentmail.store.store import Store
from agentmail.system.clock import rfc3339
from agentmail.team import pausing

_HEADINGS = (
    "Stopped",
    "Stopping after the current tool call",
    "Cannot be stopped, since no hook of theirs runs here",
)


def run_pause(words: list[str] | None = None, as_json: bool = False) -> None:
    """End every agent's turn after its current tool call, and hold all wakes.

    Mail is still stored. Run it again to see who has stopped since. `agentmail resume` lifts it.

    Examples:
      agentmail pause "wrong branch"
    """
    store, reason = output.store(), " ".join(words or ()).strip()
    pausing.pause_team(store, acting.for_the_log(store), reason)
    found = pausing.standstill(store)
    lines = [f"{how}: {', '.join(agents)}" for how, agents in zip(_HEADINGS, found, strict=True) if agents]
    heading = "Team paused; `agentmail resume` lifts that"
    output.report(as_json, {"paused": True, **found._asdict()}, heading, *lines)
    if advice := pausing.advice_on_old_hooks(store):
        output.warn(f"{advice}; run `agentmail setup`, and restart each")


def run_resume(as_json: bool = False) -> None:
    """Go on after a pause, or after the loop breaker has stopped an exchange.

    The agents that the pause stopped are woken. Held mail wakes its readers, and every count starts again.

    Examples:
      agentmail resume
    """
    store = output.store()
    done = pausing.resume(store, acting.for_the_log(store))
    lines = [f"Resumed: {done.released} held message(s) released"]
    result: dict[str, object] = {"released": done.released}
    if done.was_paused:
        result["woken"] = done.woken
        lines.append("The pause is lifted" + (f"; waking {', '.join(done.woken)}" if done.woken else ""))
    output.report(as_json, result, *lines)


def run_abort(words: list[str] | None = None, clear: bool = False, as_json: bool = False) -> None:
    """Stop the whole team from working, sending and waiting.

    Each agent's turn ends after its current tool call, and nobody is woken.
    Until the abort is cleared, every send and every wait prints the reason and exits with code 4.
    Mail that was sent can still be read. An agent cannot clear the person's abort.

    Examples:
      agentmail abort "main is broken"
      agentmail abort --clear
    """
    store, reason = output.store(), " ".join(words or ()).strip()
    if clear == bool(reason):
        raise AgentmailError('give either a reason or --clear; try: agentmail abort "main is broken"')
    if clear:
        if abort.is_the_persons(store):
            person.check(store, "clear their abort")
        if abort.reason(store) is not None:
            store.make()
        stood = store.exists() and abort.clear(store)
        if stood:
            history.note_event(store, acting.for_the_log(store), "clear", "Cleared the abort.")
        output.report(as_json, {"aborted": False}, "Abort cleared" if stood else "The team was not aborted")
    else:
        store.make()
        record = _declare(store, reason)
        history.note_event(store, acting.for_the_log(store), "abort", f"Aborted the team: {reason}")
        output.report(as_json, {"aborted": True, **record}, f"Team aborted: {reason}")


def _declare(store: Store, reason: str) -> dict[str, str]:
    """An agent's abort does not replace the person's, since an agent could then clear it."""
    by_an_agent = person.is_under_an_agent(store)
    if by_an_agent and abort.is_the_persons(store):
        return {"timestamp": rfc3339(store.clock.time()), "error": reason}
    return abort.declare(store, reason, by_an_agent=by_an_agent)

"""`agentmail abort`."""

from agentmail.cli import acting, output
from agentmail.errors import AgentmailError
from agentmail.identity import person
from agentmail.mail import history
from agentmail.store import abort as aborting
from agentmail.store.store import Store
from agentmail.system.clock import rfc3339


def run(words: list[str] | None = None, clear: bool = False, as_json: bool = False) -> None:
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
        if aborting.is_the_persons(store):
            person.check(store, "clear their abort")
        if aborting.reason(store) is not None:
            store.make()
        stood = store.exists() and aborting.clear(store)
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
    if by_an_agent and aborting.is_the_persons(store):
        return {"timestamp": rfc3339(store.clock.time()), "error": reason}
    return aborting.declare(store, reason, by_an_agent=by_an_agent)

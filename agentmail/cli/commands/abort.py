"""`agentmail abort`."""

from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.store import abort as aborting


def run(words: list[str] | None = None, clear: bool = False, as_json: bool = False) -> None:
    """Stop the whole team from sending and waiting.

    Until the abort is cleared, every send and every wait prints the reason and exits with code 4.
    Mail that was sent can still be read.

    Examples:
      agentmail abort "main is broken"
      agentmail abort --clear
    """
    store, reason = output.store(), " ".join(words or ()).strip()
    if clear == bool(reason):
        raise AgentmailError('give either a reason or --clear; try: agentmail abort "main is broken"')
    if clear:
        stood = store.exists() and aborting.clear(store)
        output.report(as_json, {"aborted": False}, "Abort cleared" if stood else "The team was not aborted")
    else:
        store.make()
        output.report(as_json, {"aborted": True, **aborting.declare(store, reason)}, f"Team aborted: {reason}")

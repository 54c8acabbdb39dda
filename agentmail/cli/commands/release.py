"""`agentmail release`."""

import os

from agentmail.cli import output
from agentmail.errors import AgentmailError, NoName
from agentmail.guard import reserving
from agentmail.identity import evidence
from agentmail.identity.caller import Caller, identify
from agentmail.identity.panes import Panes
from agentmail.store.store import Store
from agentmail.system import processes


def run(words: list[str] | None = None, agent: str | None = None, as_json: bool = False) -> None:
    """Release your reservations: these, or all of them.

    The person can release anyone's: with --agent, or by its pattern from a terminal that has no name.

    Examples:
      agentmail release
      agentmail release 'src/auth/**'
      agentmail release --agent bob
    """
    store = output.store()
    if agent is not None and _is_under_an_agent():
        raise AgentmailError("only the person can use --agent; ask the holder to release it")
    if agent is None and (caller := _agent(store)):
        released = reserving.release(store, caller, words or [], os.getcwd())
    else:
        released = reserving.release_for_the_person(store, agent, words or [], os.getcwd())
    for each in released:
        output.report(as_json, each, f"Released {each['pattern']}")
    if not (released or as_json):
        output.say("Nothing was reserved")


def _is_under_an_agent() -> bool:
    return bool(evidence.clis_among(list(processes.ancestors())))


def _agent(store: Store) -> Caller | None:
    """Return the caller, unless that is the person."""
    try:
        return identify(store, Panes(store))
    except NoName:
        if _is_under_an_agent():
            raise
        return None

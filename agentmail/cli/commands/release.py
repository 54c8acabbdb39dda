"""`agentmail release`."""

import os

from agentmail.cli import output
from agentmail.errors import NoName
from agentmail.guard import reserving
from agentmail.identity import person
from agentmail.identity.caller import Caller, identify
from agentmail.identity.panes import Panes
from agentmail.store import names
from agentmail.store.store import Store


def run(words: list[str] | None = None, agent: str | None = None, as_json: bool = False) -> None:
    """Release your reservations: these, or all of them.

    The person can release anyone's: with --agent, or by its pattern as @user or from a terminal with no name.

    Examples:
      agentmail release
      agentmail release 'src/auth/**'
      agentmail release --agent bob
    """
    store = output.store()
    if agent is not None:
        person.check(store, "release another agent's reservations")
    if agent is None and (caller := _agent(store)):
        released = reserving.release(store, caller, words or [], os.getcwd())
    else:
        released = reserving.release_for_the_person(store, agent, words or [], os.getcwd())
    for each in released:
        output.report(as_json, each, f"Released {each['pattern']}")
    if not (released or as_json):
        output.say("Nothing was reserved")


def _agent(store: Store) -> Caller | None:
    """Return the caller, unless that is the person."""
    try:
        caller = identify(store, Panes(store))
    except NoName:
        if person.is_under_an_agent(store):
            raise
        return None
    return None if caller.key == names.PERSON_KEY else caller

"""`agentmail reserve`, `release` and `reservations`."""

import os

from agentmail import durations
from agentmail.cli import output
from agentmail.errors import AgentmailError, NoName
from agentmail.guard import reserving
from agentmail.identity import person
from agentmail.identity.caller import Caller, identify
from agentmail.identity.panes import Panes
from agentmail.store import names
from agentmail.store.store import Store


def run_reserve(
    words: list[str] | None = None,
    lasts: str | None = None,
    reason: str = "",
    wait: bool = False,
    timeout: str | None = None,
    as_json: bool = False,
) -> None:
    """Reserve files that you plan to change.

    Other agents' edits of them are refused, in every worktree, until you release them or end.
    It exits 1, and reserves nothing, if a pattern overlaps another agent's.

    Examples:
      agentmail reserve 'src/auth/**' --reason "new login flow"
      agentmail reserve package.json --for 10m --wait
    """
    if timeout is not None and not wait:
        raise AgentmailError("--timeout needs --wait; to say how long the reservation lasts, use --for")
    store = output.store()
    caller = identify(store, Panes(store))
    request = reserving.Request(store, caller, words or [], os.getcwd(), durations.optional(lasts, "--for"), reason)
    for each in request.take(wait=wait, timeout=durations.optional(timeout, "--timeout")):
        output.report(as_json, each, f"Reserved {each['pattern']} until {each['expires_at'][:19]}Z")


def run_release(words: list[str] | None = None, agent: str | None = None, as_json: bool = False) -> None:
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


def run_reservations(as_json: bool = False) -> None:
    """List the reserved files, and who holds them.

    It needs no name. Patterns are shown from the root of the repository.

    Examples:
      agentmail reservations
    """
    listed = reserving.listing(output.store())
    for each in listed:
        line = f"{each['pattern']}  {each['holder']}  until {each['expires_at'][:19]}Z  {each['reason']}"
        output.report(as_json, each, line.rstrip())
    if not (listed or as_json):
        output.say("No reservations")

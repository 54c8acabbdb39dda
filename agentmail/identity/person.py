"""When a command acts for the person in charge, who is `@user`.

An agent can get round these checks. They keep an honest one from speaking as the person by mistake.
"""

from contextlib import suppress

from agentmail.errors import AgentmailError
from agentmail.identity import resolve, sessions
from agentmail.identity.evidence import Evidence
from agentmail.identity.panes import Panes
from agentmail.store import entries, names, user_config
from agentmail.store.store import Store
from agentmail.terminals.base import Unreachable

_SPEAKING = f"act as {names.PERSON}"


def shows_an_agent(evidence: Evidence) -> bool:
    from agentmail.identity import starter

    return bool(
        evidence.is_an_agents or resolve.session_above(evidence) or evidence.backup or starter.sign_of_an_agent()
    )


def has_typed(evidence: Evidence, panes: Panes) -> bool:
    """Tell whether the person has typed this command, at a shell that nobody has given a name."""
    if evidence.name or evidence.is_an_agents:
        return False
    from agentmail.identity import starter

    if not starter.is_an_interactive_shell() or shows_an_agent(evidence):
        return False
    try:
        pane = panes.at(evidence.address) if evidence.address else None
    except Unreachable:
        return False  # its window may have a name
    if pane and pane.has_session:  # the agent is suspended
        return pane.automatic
    return not resolve.deliberate_name(pane)


def is_under_an_agent(store: Store) -> bool:
    known = {}
    with suppress(OSError):
        known = entries.load(store)
    return shows_an_agent(Evidence(Panes(store), [each.session for each in sessions.among(store, known)]))


def refusal(action: str = _SPEAKING) -> AgentmailError:
    return AgentmailError(
        f"only the person can {action}, and this command runs under an agent; "
        f"to ask them: agentmail send '{names.PERSON}' \"TEXT\""
    )


def check(store: Store, action: str = _SPEAKING) -> None:
    """Refuse the action under an agent."""
    if is_under_an_agent(store):
        raise refusal(action)
    check_agent_programs()


def check_agent_programs() -> None:
    """While the user's list of agents cannot be read, any program may be one, and only a typed command is trusted."""
    from agentmail.identity import starter

    try:
        user_config.agent_programs()
    except (AgentmailError, OSError):
        if not starter.is_an_interactive_shell():
            raise

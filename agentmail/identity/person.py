"""When a command acts for the person in charge, who is `@user`.

An agent can get round these checks. They keep an honest one from speaking as the person by mistake.
"""

from contextlib import suppress

from agentmail.errors import AgentmailError
from agentmail.identity import resolve, sessions
from agentmail.identity.evidence import Evidence
from agentmail.identity.panes import Panes
from agentmail.store import entries, names
from agentmail.store.store import Store

_SPEAKING = f"act as {names.PERSON}"


def shows_an_agent(evidence: Evidence) -> bool:
    return bool(evidence.is_an_agents or resolve.session_above(evidence) or evidence.backup)


def is_under_an_agent(store: Store) -> bool:
    known = {}
    with suppress(OSError):
        known = entries.load(store)
    return shows_an_agent(Evidence(Panes(store), [each.session for each in sessions.among(store, known)]))


def refusal(action: str = _SPEAKING) -> AgentmailError:
    return AgentmailError(
        f"only the person can {action}, and this command runs under an agent CLI; "
        f'to ask them: agentmail send {names.PERSON} "TEXT"'
    )


def check(store: Store, action: str = _SPEAKING) -> None:
    """Refuse the action under an agent CLI."""
    if is_under_an_agent(store):
        raise refusal(action)

"""Whom a command acts for, where that may be the person without their saying so."""

import os
import sys
from contextlib import suppress

from agentmail.errors import AgentmailError, NoName
from agentmail.identity import evidence, person
from agentmail.identity.caller import Caller, as_person, identify
from agentmail.identity.panes import Panes
from agentmail.mail import tracking
from agentmail.store import names
from agentmail.store.store import Store
from agentmail.system import streams


def answering(store: Store, panes: Panes, message_id: str) -> Caller:
    """Return the person for an answer to their mail from a terminal, and otherwise the usual caller."""
    on_terminal = any(map(streams.is_terminal, (sys.stdin, sys.stdout)))
    if on_terminal and not evidence.named_in(os.environ) and not person.is_under_an_agent(store):
        envelope = tracking.find(store, message_id).envelope
        parties = {names.key(str(envelope[side])) for side in ("from", "to")}
        if names.PERSON_KEY in parties and _own_key(store, panes) not in parties:
            return as_person()
    return identify(store, panes)


def _own_key(store: Store, panes: Panes) -> str | None:
    with suppress(NoName):
        return identify(store, panes).key
    return None


def for_the_log(store: Store) -> str:
    """Return who is stopping or resuming the team, which needs no name."""
    if not evidence.named_in(os.environ) and not person.is_under_an_agent(store):
        return names.PERSON
    with suppress(AgentmailError):
        return identify(store, Panes(store)).name
    return "an agent"

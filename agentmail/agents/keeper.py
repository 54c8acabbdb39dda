"""The mailman that a hook starts. It also keeps track of the agents' CLIs, and leaves when none has run for an hour."""

from collections.abc import Callable
from contextlib import suppress

from agentmail.agents import enrolment
from agentmail.errors import AgentmailError, explain
from agentmail.mail import lineage
from agentmail.store import location, mailman_lock, settings
from agentmail.store.store import Store
from agentmail.system import process, processes

LOOK_EVERY = 2
LEAVE_AFTER = 3600


def start(store: Store) -> str | None:
    """Does not wait for it. Returns what is known to stand in its way."""
    try:
        settings.load(store)
        if location.is_committed(store.location):
            return f"{store.root} is committed to git; run `agentmail doctor`"
        process.detach(["hook", "mailman"]).returncode = 0  # it is meant to outlive us
    except (AgentmailError, OSError) as error:
        return explain(error)
    return None


def start_for_codex(store: Store) -> None:
    """Before its first prompt, all that Codex runs of ours is the MCP server."""
    under = lineage.agents(list(processes.ancestors())[:3])
    with suppress(AgentmailError, OSError):
        if (
            under
            and under[0].name == "codex"
            and store.is_local()
            and store.exists()
            and not mailman_lock.is_taken(store)
        ):
            start(store)


class Keeper:
    """A chore of the mailman's."""

    def __init__(self, store: Store, leave: Callable[[], None]) -> None:
        self._store, self._leave = store, leave
        self._looked_at, self._needed_at = float("-inf"), store.clock.monotonic()

    def __call__(self) -> None:
        if (now := self._store.clock.monotonic()) - self._looked_at < LOOK_EVERY:
            return
        self._looked_at = now
        try:
            enrolment.enrol_silent_codexes(self._store)
            if enrolment.sweep(self._store):
                self._needed_at = now
        except (AgentmailError, OSError) as error:
            self._store.warn(f"cannot keep track of the agents: {explain(error)}")
        if now - self._needed_at >= LEAVE_AFTER:
            self._store.warn("no agent has run for an hour, so this mailman leaves; the next hook starts another")
            self._leave()

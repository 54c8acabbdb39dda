"""Gathering the facts that a wake is decided on."""

import os
from functools import lru_cache
from typing import TYPE_CHECKING

from agentmail import clis
from agentmail.clis import transcripts
from agentmail.errors import AgentmailError, explain
from agentmail.identity import liveness, sessions
from agentmail.identity.panes import users_of
from agentmail.mail.unread import Survey
from agentmail.store import pause, user_config
from agentmail.store.entries import Entry
from agentmail.store.settings import Settings
from agentmail.store.store import Store
from agentmail.system import files, lock, processes
from agentmail.wake import record
from agentmail.wake.state import FOR_AN_ANSWER, Facts, Mail, State
from agentmail.wake.turn import AT_A_DIALOG

if TYPE_CHECKING:
    from agentmail.wake.screen import KnownAgents

_TRANSCRIPT_LAGS_BY = 1.0
_FOR_PROMPT_HOOKS = 10.0


def known_agents(store: Store, entry: Entry | None) -> "KnownAgents":
    from agentmail.wake.screen import KnownAgents

    try:
        programs = user_config.agent_programs()
    except (AgentmailError, OSError) as error:
        store.warn(explain(error))
        programs = []
    session = sessions.of(store, entry)
    holders = [(pid, started) for pid, started in session.holders] if session else []
    return KnownAgents(programs, [*users_of(entry), *holders])


def mail_in(survey: Survey) -> Mail:
    counts = {
        Mail.WAKES: survey.wakes,
        Mail.LOOPED: survey.looped,
        Mail.AWAITED: survey.awaited,
        Mail.UNFINISHED: survey.unfinished,
        Mail.EXPIRED: survey.expired,
    }
    return next((mail for mail, count in counts.items() if count), Mail.QUIET)


def facts(store: Store, entry: Entry | None, chosen: Settings, mail: Mail = Mail.WAKES) -> Facts:
    """Return what an agent's entry and its session tell."""
    has_ended = liveness.has_ended(store, entry)
    found = Facts(record.state_of(entry, has_ended=has_ended), mail, setting=chosen.wake, max_hops=chosen.max_hops)
    if halt := pause.halt(store):
        found = found._replace(halt=f"the team is {halt.kind}")
    session = sessions.of(store, entry)
    if entry and (due_since := record.first_prompt_due_since(entry)):
        found = found._replace(first_prompt_in=due_since + FOR_AN_ANSWER - store.clock.time())
    if entry is None or session is None or has_ended:
        return found
    if sessions.is_being_stopped(store, session.token):
        found = found._replace(halt="{it} is being stopped")
    turn = record.turn_of(entry)
    needs_keys = record.why_keys_are_needed(entry)
    now, reset = store.clock.time(), limit_ends_at(store, entry)
    has_a_reset = reset > turn.ended_at
    return found._replace(
        seconds_in_state=now - record.changed_at(entry),
        has_session=True,
        has_lost_its_folder=found.state is State.WOKEN
        and session.space == processes.space()
        and not os.path.isdir(session.folder),
        has_hooks=bool(session.id),
        retry_in=0 if has_a_reset else turn.retry_at - now,
        reset_in=reset - now if has_a_reset else 0,
        failure=turn.failure,
        has_missed_mail=turn.misses > 0,
        needs_keys=needs_keys,
        has_waiter=not needs_keys and lock.is_held(sessions.waiter_lock(store, session.token).path),
        expects_waiter=session.keyless and not needs_keys,
    )


def limit_ends_at(store: Store, entry: Entry) -> float:
    """Return when the usage limit that ended its last turn is reset, or 0."""
    session = sessions.of(store, entry) if record.turn_of(entry).failure else None
    if session is None or session.cli not in clis.MODULES:
        return 0
    return _resets_at(session.cli, session.transcript, files.version(session.transcript))


@lru_cache(maxsize=64)  # a waiter with mail asks ten times a second, for hours
def _resets_at(cli: str, transcript: str, _version: object) -> float:
    return clis.named(cli).transcript.resets_at(transcript)


def ending(store: Store, entry: Entry) -> str | None:
    """Return None unless a turn has ended with no hook to say so. Then return its error, or nothing."""
    session = sessions.of(store, entry) if entry.status == "work" else None
    if session is None or session.cli not in clis.MODULES:
        return None
    now = store.clock.time()
    began_ago = now - record.changed_at(entry)
    is_written_since = transcripts.quiet_for(session.transcript, now) < began_ago
    # After a prompt, the transcript may for a while still end as the last turn did.
    if began_ago <= (_TRANSCRIPT_LAGS_BY if is_written_since else _FOR_PROMPT_HOOKS):
        return None
    has_pane = "pane" in entry or record.turn_of(entry).phase in AT_A_DIALOG
    return clis.named(session.cli).transcript.ending(session.transcript, now, has_pane=has_pane)

"""Finding the session that an event belongs to, and giving a new one its name."""

from typing import NamedTuple

from agentmail.clis.base import Adapter
from agentmail.clis.events import Event, Moment
from agentmail.identity import evidence, liveness, sessions
from agentmail.identity.sessions import Held
from agentmail.store import entries
from agentmail.store.store import Store

_ENDS_OF_A_TURN = (Moment.STOP, Moment.INTERRUPT)


class Found(NamedTuple):
    held: Held
    is_new: bool = False
    """Whether the conversation starts here, and has to be briefed."""


def find(store: Store, adapter: Adapter, event: Event) -> Found | None:
    """Return None for an event that is no agent's, or that comes from a conversation which its CLI has left."""
    of_this_cli = _candidates(store, adapter, event)
    current = _current(store, of_this_cli, event)
    if event.moment is Moment.END:
        return current and Found(current)
    if current and event.moment in _ENDS_OF_A_TURN and not current.session.holders and _ends_with_it(store, current):
        return None
    if current and event.moment is not Moment.START:
        if current.session.is_placed or event.moment is not Moment.PROMPT:
            return Found(current)
    elif event.moment not in (Moment.START, Moment.PROMPT) and _was_left(store, of_this_cli, event):
        return None
    return _enrol(store, adapter, event, current)


def known_session(store: Store, adapter: Adapter, event: Event) -> Held | None:
    """Return the live session that an event belongs to, and enrol none."""
    return _current(store, _candidates(store, adapter, event), event)


def _candidates(store: Store, adapter: Adapter, event: Event) -> list[Held]:
    """Return the CLI's sessions that may have the event's conversation, or have left it."""
    known = sessions.among(store, entries.load(store, mentioning=event.conversation))
    return [each for each in known if each.session.cli == adapter.name]


def _current(store: Store, candidates: list[Held], event: Event) -> Held | None:
    same = [each for each in candidates if each.session.id == event.conversation]
    live = [each for each in same if liveness.is_live(store, each.entry)]
    if len(live) > 1 and (runner := evidence.hook_runner()):  # one conversation, resumed in two terminals
        live = [each for each in live if each.session.is_held_by(runner.process)] or live
    return live[0] if live else None


def _was_left(store: Store, candidates: list[Held], event: Event) -> bool:
    return any(
        event.conversation in session.earlier_ids.split() and liveness.is_live(store, entry)
        for entry, session in candidates
    )


def _ends_with_it(store: Store, held: Held) -> bool:
    """End the session with its turn if its terminal has gone. Tell whether it has."""
    from agentmail.identity import launches, registry

    if has_gone := launches.has_lost_its_terminal(store, held.entry.name, held.session):
        registry.release(store, held.session.token)
    return has_gone


def _enrol(store: Store, adapter: Adapter, event: Event, current: Held | None) -> Found | None:
    from agentmail.identity import discovery, registry, resolve
    from agentmail.identity.panes import Panes

    panes = Panes(store)
    known = sessions.among(store, entries.load(store))
    seen = evidence.HookEvidence(panes, [each.session for each in known], event, store.clock.time())
    if not evidence.is_run_by(adapter, seen.cli):
        return None
    origin = resolve.origin(seen)
    if len(origin.holders) != 1 and seen.cli and seen.cli.daemon:
        if event.moment is Moment.START:
            return None  # its prompt follows at once, and is one more clue
        if current:
            return Found(current)
        if event.moment in _ENDS_OF_A_TURN and not origin.holders:
            return None  # the turn has outlasted its terminal
    cli = seen.cli
    can_tell = cli and not cli.daemon and not event.may_pass_for_one_off
    one_off = bool(cli and can_tell and adapter.is_one_off(cli.process.pid, cli.arguments))
    has_a_waker = cli and adapter.waker and adapter.waker.works(cli.arguments, origin.address is not None)
    session = sessions.new(store, adapter.name, event.conversation, seen.folder)._replace(
        variable=seen.name,
        pane=seen.claimed_address.id if seen.claimed_address else "",
        keyless=bool(has_a_waker and origin.holders and not one_off),
        transcript=event.transcript,
        one_off=one_off,
        is_resumed=event.moment is Moment.START and event.cause == "resume",
    )
    held = registry.acquire(store, origin, session, panes)
    if held is None:
        return None
    if not one_off:
        discovery.name_silent_clients(store)
    return Found(held, is_new=True)

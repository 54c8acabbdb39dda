"""Stopping the team, and letting it go on."""

from typing import NamedTuple

from agentmail.identity import liveness, person, recovery, sessions
from agentmail.identity.caller import Caller
from agentmail.mail import history, loop_limit, unread
from agentmail.mail.roster import Target
from agentmail.mail.sending import Draft, Sender
from agentmail.store import abort, entries, handovers, mailbox, names, pause
from agentmail.store.store import Store
from agentmail.team.snapshot import Snapshot
from agentmail.wake import record, turn

_GO_ON = "The team was paused, which ended your turn. The pause is over: go on with what you were doing."


class Standstill(NamedTuple):
    """The agents, by how far a pause has got with them."""

    stopped: list[str]
    stopping: list[str]
    """Their next hook ends their turn."""
    unstoppable: list[str]
    """They may be working, and run no hooks here."""


class Resumed(NamedTuple):
    released: int
    """The messages that the loop breaker had held."""
    was_paused: bool
    woken: list[str]


def pause_team(store: Store, by: str, reason: str) -> None:
    store.make()
    standing = pause.standing(store)
    if standing is None:
        _forget_earlier_halts(store)
    if standing is None or reason not in ("", standing.reason):
        pause.declare(store, reason)
        history.note_event(store, by, "pause", "Paused the team" + (f": {reason}" if reason else "."))


def _forget_earlier_halts(store: Store) -> None:
    """Work that an abort has stopped must not go on when this pause is lifted."""
    with entries.editing(store) as known:
        for held in sessions.among(store, known):
            if (before := record.turn_of(held.entry)).phase in turn.HALTED:
                record.put_turn(held.entry, turn.after(before, turn.Signal.PAUSE_FORGOTTEN))
    recovery.refresh_backups(store)


def standstill(store: Store) -> Standstill:
    team, found = Snapshot(store), Standstill([], [], [])
    for agent in team.roster.everyone():
        state = team.of(agent.name).state
        if state == "gone" or agent.is_linked:
            continue
        if state in ("paused", "failed") and not agent.host:
            found.stopped.append(agent.name)
        elif liveness.is_live(store, agent.entry) and not record.turn_of(agent.entry).has_old_hooks:
            found.stopping.append(agent.name)
        elif agent.host or agent.entry or team.pane(agent.key) or liveness.has_reader(store, agent.key):
            found.unstoppable.append(agent.name)
    return found


def resume(store: Store, by: str) -> Resumed:
    """Lift the pause and the loop breaker."""
    was_paused = pause.standing(store) is not None
    if not (store.exists() or was_paused):
        return Resumed(0, False, [])
    if was_paused:
        person.check(store, "lift a pause")
        abort.check(store, tells_how_to_clear=True)
    boxes = [mailbox.Mailbox(store, key) for key in mailbox.keys(store)]
    held = sum(unread.survey(box, [file]).looped for box in boxes for file in box.files())
    store.make()
    recovery.restore(store)
    loop_limit.resume(store, (each for box in boxes for each in map(box.load, box.files()) if each))
    return Resumed(held, was_paused, _lift(store, by) if was_paused else [])


def _lift(store: Store, by: str) -> list[str]:
    """Each agent that the pause stopped gets mail, which wakes it as any mail does.

    The mail comes first, so that the pause outlasts a kill. Under the lock, no hook stops an agent meanwhile.
    """
    with store.lock("recipients"):
        if pause.standing(store) is None:  # another `resume` was quicker
            return []
        stopped = [
            entry.name
            for entry, _ in sessions.among(store, entries.load(store))
            if record.turn_of(entry).phase in turn.HALTED and liveness.is_live(store, entry)
        ]
        if untold := [Target(name) for name in stopped if not _is_told_to_go_on(store, name)]:
            Sender(store, Caller(names.PERSON)).send(Draft(untold, _GO_ON))
        pause.lift(store)
    history.note_event(store, by, "resume", "Resumed the team.")
    return stopped


def _is_told_to_go_on(store: Store, name: str) -> bool:
    """Mail that was handed over does not count, since the turn that it began may be the one that was stopped."""
    box = mailbox.Mailbox.of(store, name)
    waiting = (box.load(file) for file in set(box.files()) - handovers.files_in(store, box.key))
    return any(each and each["payload"] == _GO_ON for each in waiting)


def advice_on_old_hooks(store: Store) -> str:
    """Name the agents that run with the hooks of an earlier release, and say what to do. It is empty if none does."""
    known = entries.load_or_none(store).values()
    named = [each.name for each in known if record.turn_of(each).has_old_hooks and liveness.is_live(store, each)]
    missed = "urgent mail, a pause and the edit guard may miss"
    return f"{missed} {', '.join(named)}, whose hooks are of an earlier release" if named else ""

"""Every change to who holds a name. Each is made under the lock on the entries, so no name has two sessions."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from agentmail import terminals
from agentmail.errors import AgentmailError
from agentmail.identity import backups, launches, liveness, recovery, renames, resolve, sessions
from agentmail.identity.caller import Caller
from agentmail.identity.evidence import Origin
from agentmail.identity.panes import (
    BINDINGS,
    Panes,
    is_named_by_pane,
    other_store,
    recorded,
    spelled,
    users_of,
    with_sessions,
)
from agentmail.identity.sessions import Held, Session
from agentmail.store import entries, ignore, location, names, records, tasks
from agentmail.store.entries import Entries, Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files, processes
from agentmail.system.clock import rfc3339
from agentmail.terminals.base import Address, Pane, Unreachable
from agentmail.wake import record, turn
from agentmail.wake.state import Trigger

_EARLIER_IDS_KEPT = 8
_USERS_KEPT = 12


class NameTaken(AgentmailError):
    def __init__(self, name: str, holder: str | None) -> None:
        super().__init__(f"the name {name} is taken by {holder}; choose another")


# Sessions


def acquire(store: Store, origin: Origin, session: Session, panes: Panes) -> Held | None:
    """Record a session under a name that no live process holds. None means that its window is not an agent's."""
    own, others = _surroundings(origin.address, panes)
    chosen = (origin.name, resolve.deliberate_name(own))  # the person's shell may have passed its name on
    given = next((each for each in chosen if each and not names.is_reserved(each)), "")
    ignored = ignore.ignored(store)
    if given and names.key(given) in ignored:
        return None
    reserved = ignored | {names.key(resolve.deliberate_name(pane)) for pane in others}
    holders = [[each.pid, each.started] for each in origin.holders]
    session = session._replace(holders=holders, passing=origin.nested, named_at=store.clock.time())
    with recovery.editing(store) as known:
        earlier = _of_same_process(store, known, session)
        if earlier and not session.id:
            return earlier
        _end_stand_ins(store, known, session)
        if earlier:
            name, session = earlier.entry.name, _carried_on(earlier.session, session)
        else:
            candidates = _candidates(store, known, origin, session, given, reserved)
            name = next(each for each in candidates if not _holder(store, known, each, origin.address, panes))
        entry = known.setdefault(names.key(name), Entry(recipient=name))
        if not earlier:
            session = _with_its_origin(session, sessions.of(store, entry), is_given=name == given)
        renames.stop_forwarding(store, names.key(name))
        entry.pop("pane", None)
        record.put_turn(entry, record.turn_of(entry) if earlier else turn.Turn())
        entry["session"] = session._asdict()
        record.apply(entry, Trigger.BEGINS, store.clock.time())
        if origin.address:
            _record_pane(store, known, entry, origin.address, "session")
        backups.save(store, entry, session)
    launches.note_session(store, name, session)
    Mailbox.of(store, name).make()
    return Held(entry, session)


def _surroundings(address: Address | None, panes: Panes) -> tuple[Pane | None, list[Pane]]:
    """Return our pane and the others."""
    with suppress(Unreachable):
        if address:
            return panes.at(address), [each for each in panes.live_on(address.server) if each.address != address]
    return None, []


def _of_same_process(store: Store, known: Entries, session: Session) -> Held | None:
    """Find the name that the process has already: after a `/clear`, or from before its first prompt."""
    for held in sessions.among(store, known) if session.is_placed else ():
        if (held.session.holders, held.session.space) == (session.holders, session.space):
            return held
    return None


def _with_its_origin(new: Session, old: Session | None, *, is_given: bool) -> Session:
    """Note whether its name was chosen, now or for the last holder, and whether it has that one's conversation."""
    is_resumed = new.is_resumed or bool(old and new.id and old.id == new.id)
    return new._replace(is_named=is_given or bool(old and old.is_named), is_resumed=is_resumed)


def _carried_on(old: Session, new: Session) -> Session:
    left = [each for each in (*old.earlier_ids.split(), old.id) if each and each != new.id]
    return new._replace(
        token=old.token,
        named_at=old.named_at,
        is_named=old.is_named,
        earlier_ids=" ".join(left[-_EARLIER_IDS_KEPT:]),
    )


def _end_stand_ins(store: Store, known: Entries, session: Session) -> None:
    """A conversation that could not be placed before has had a name for the meantime."""
    for entry, other in sessions.among(store, known):
        if session.id and other.id == session.id and not other.is_placed:
            _end(store, known, Held(entry, other._replace(passing=True)))


def _candidates(
    store: Store, known: Entries, origin: Origin, new: Session, given: str, reserved: set[str]
) -> Iterator[str]:
    past = [(entry.name, old, recorded(store, entry)) for entry, old in sessions.among(store, known)]
    earlier = [each for each in resolve.earlier_names(origin, new, past) if not names.is_reserved(each)]
    if not given:
        yield from earlier
    elif not resolve.is_in_an_agents_place(origin, new, sessions.of(store, known.get(names.key(given)))):
        yield given
    projects = location.of_folder(origin.folder).projects
    worktree = os.path.basename(projects[0]) if len(projects) > 1 else ""
    for name in resolve.made_up_names(origin, new.cli, given, worktree):
        key = names.key(name)
        is_a_panes_or_scripts = key in known and sessions.of(store, known[key]) is None
        is_passing_through = resolve.is_a_stranger(origin) or new.one_off
        would_take_mail = is_passing_through and _is_waiting(store, name, known.get(key), new)
        if not (key in reserved or names.is_reserved(name) or is_a_panes_or_scripts or would_take_mail):
            yield name


def _is_waiting(store: Store, name: str, entry: Entry | None, new: Session) -> bool:
    """Tell whether the name has mail or open tasks, or was that of an agent which may come back for them."""
    earlier = sessions.of(store, entry)
    if new.one_off and earlier and not (earlier.one_off or earlier.passing):
        return True
    holders = (names.key(renames.party(store, each, "to")) for each in tasks.still_open(store))
    return bool(Mailbox.of(store, name).files()) or names.key(name) in holders


def _holder(store: Store, known: Entries, name: str, own: Address | None, panes: Panes) -> str | None:
    """Say who keeps a session from having this name."""
    key = names.key(name)
    if holder := panes.holder(known.get(key), own):
        return holder
    return "a reader that is waiting for its mail" if liveness.has_reader(store, key) else None


def leave_conversation(store: Store, held: Held) -> None:
    """Keep the name for the process, whose next conversation has had no hook yet. The caller holds the lock."""
    held.entry["session"].update(id="", keyless=False)
    record.follow_turn(held.entry, record.turn_of(held.entry), store.clock.time())
    record.need_keys(held.entry, "its conversation has ended")


def rename(store: Store, token: str, name: str, panes: Panes) -> Entry:
    key = names.key(name)
    with recovery.editing(store) as known:
        held = sessions.with_token(store, known, token)
        if held is None:
            raise AgentmailError("this agent's session has ended, so it has no name to change")
        old = held.entry.name
        if key != names.key(old):
            if holder := _holder(store, known, name, recorded(store, held.entry), panes):
                raise NameTaken(name, holder)
            now = store.clock.time()
            renames.note(store, old, name, held.session.named_at, now)
            held.entry["session"].update(named_at=now, is_named=True)
        entry = known[key] = known.pop(names.key(old))
        entry["recipient"] = name
        record.apply(entry, Trigger.REARMS, store.clock.time())
        backups.save(store, entry, held.session)
        launches.note_rename(store, old, name, held.session)
    Mailbox(store, key).make()
    return entry


def release(store: Store, token: str) -> None:
    with entries.editing(store) as known:
        if held := sessions.with_token(store, known, token):
            _end(store, known, held)


def _end(store: Store, known: Entries, held: Held) -> None:
    entry, session = held
    record.apply(entry, Trigger.ENDS, store.clock.time(), has_ended=entry.status == "offline")
    entry["session"]["ended"] = True
    backups.remove(session)
    if session.passing and files.remove_if_empty(Mailbox.of(store, entry.name).folder):
        del known[names.key(entry.name)]


def sweep(store: Store) -> None:
    """Release the sessions whose process went without saying so."""
    for entry, session in sessions.among(store, entries.load(store)):
        if not session.ended and session.is_placed and not liveness.is_live(store, entry):
            release(store, session.token)


# Panes and scripts


def entry_for(store: Store, known: Entries, caller: Caller) -> Entry:
    """Return the caller's entry, with its pane on record. The caller holds the lock on the entries."""
    if caller.token and caller.key not in known and (held := sessions.with_token(store, known, caller.token)):
        return held.entry  # it was renamed while this command waited
    now = store.clock.time()
    entry = known.setdefault(caller.key, Entry(recipient=caller.name, updated_at=rfc3339(now)))
    if caller.named_by == "session" or liveness.is_live(store, entry):
        return entry  # a script that reads under a running agent's name does not move its wakes
    if entry.pop("session", None):  # the status was that of a CLI which has ended
        entry.pop("turn", None)
        record.apply(entry, Trigger.BEGINS, now)
    if caller.address and not caller.is_guest and caller.address not in with_sessions(store, known):
        if recorded(store, entry) not in (None, caller.address):
            record.apply(entry, Trigger.REARMS, now)  # the wake on record went to another pane
        earlier = users_of(entry) if recorded(store, entry) == caller.address else []
        _record_pane(store, known, entry, caller.address, caller.named_by)
        ours = [(each.pid, each.started) for each in islice(processes.ancestors(), _USERS_KEPT // 2)]
        entry["pane"]["used_by"] = list(dict.fromkeys(ours + earlier))[:_USERS_KEPT]
    return entry


def _record_pane(store: Store, known: Entries, entry: Entry, address: Address, named_by: str) -> None:
    entry["pane"] = {
        "kind": address.server.kind,
        "server": address.server.path,
        "instance": address.instance,
        "id": address.id,
        "named_by": named_by,
        "store": store.origin(),
    }
    if is_named_by_pane(entry):  # a pane has one such name at a time
        for other in known.values():
            if other is not entry and recorded(store, other) == address and is_named_by_pane(other):
                del other["pane"]


def bind(store: Store, caller: Caller, own: Pane, panes: Panes) -> None:
    """Give a pane the caller's name, which outlasts its window's."""
    with recovery.editing(store) as known:
        entry = known.get(caller.key)
        if rival := _rival(store, entry, caller.key, own, panes):
            raise NameTaken(caller.name, f"pane {rival.address.id}")
        if liveness.is_live(store, entry):
            holder = panes.holder(entry, own.address)
            raise NameTaken(caller.name, holder)
        if own.name and names.key(own.name) != caller.key and not _is_shared(store, known, own, panes):
            renames.note(store, own.name, caller.name, 0, store.clock.time())  # before the old name is forgotten
        terminals.connect(own.address.server).label(own.address, caller.name)
        _save_binding(store, own.address, caller.name, panes)
        for left, present in renames.forwards(store).items():
            if names.key(present) == caller.key and not liveness.is_live(store, known.get(left)):
                known.pop(left, None)
        entry_for(store, known, caller)["recipient"] = caller.name


def start_in(
    store: Store, caller: Caller, around: Address | None, panes: Panes, *, by_this_process: bool = True
) -> None:
    """Give the caller's name to a program that is about to start. The pane `around` it gives that name up."""
    with recovery.editing(store) as known:
        if holder := panes.holder(known.get(caller.key), around):
            raise NameTaken(caller.name, holder)
        if caller.address:
            terminals.connect(caller.address.server).label(caller.address, caller.name)
        entry = entry_for(store, known, caller)
        record.apply(entry, Trigger.BEGINS, store.clock.time())
        own = processes.describe(os.getpid()) if by_this_process else None  # in a console, we stay beside the program
        if "pane" in entry:
            entry["pane"]["used_by"] = [(own.pid, own.started)] if own else []


def _is_shared(store: Store, known: Entries, own: Pane, panes: Panes) -> bool:
    """Tell whether another agent has gone by the pane's name, and so may be the one that its mail is for."""
    key = names.key(own.name)
    entry = known.get(key)
    if key in names.RESERVED_KEYS or liveness.has_reader(store, key):
        return True
    if recorded(store, entry) == own.address and not liveness.is_live(store, entry):
        return False
    namesakes = [pane for pane in panes.on(own.address.server) if names.key(pane.name) == key]
    return entry is not None or len(namesakes) > 1


def _save_binding(store: Store, address: Address, name: str, panes: Panes) -> None:
    """Drop the bindings of this server's closed panes on the way."""
    on_server = spelled(address._replace(instance="", id="")).removesuffix("\n")
    still_open = {spelled(pane.address) for pane in panes.on(address.server)}
    bindings = records.load(store, BINDINGS, dict[str, str])
    kept = {pane: each for pane, each in bindings.items() if pane in still_open or not pane.startswith(on_server)}
    records.save(store, BINDINGS, kept | {spelled(address): name})


def _rival(store: Store, entry: Entry | None, key: str, own: Pane, panes: Panes) -> Pane | None:
    """Find another pane with this name. One that only shares our window, and so its name, is none."""
    named = [pane for pane in panes.on(own.address.server) if names.key(pane.name) == key]
    named = [pane for pane in named if not other_store(store, pane)]
    for pane in filter(None, [panes.of_entry(entry), *named]):
        is_sibling = (pane.address.server, pane.window) == (own.address.server, own.window) and not pane.bound
        if pane.address != own.address and not is_sibling:
            return pane
    return None


def evict(store: Store, judged: Entries) -> set[str]:
    """Remove the entries that have not changed since they were judged, and that no live process holds."""
    with entries.editing(store) as known:
        unchanged = [key for key, entry in judged.items() if known.get(key) == entry]
        evicted = {key for key in unchanged if not liveness.is_held(store, key, known[key])}
        for key in evicted:
            del known[key]
    return evicted

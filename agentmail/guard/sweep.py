"""Ending the reservations whose time or holder has gone, and removing what nobody needs any more."""

import os
import shutil

from agentmail.errors import AgentmailError
from agentmail.guard import FOLDER, copies, loss_news, marks, reservations, review
from agentmail.guard.copies import Copies
from agentmail.guard.marks import A_WEEK, Ledger, NoCopy, State
from agentmail.guard.reservations import Damaged
from agentmail.guard.teammates import Teammates
from agentmail.store.store import Store
from agentmail.system import files

_FOR_A_HOOK = 20
"""Seconds in which the owner's own hook may yet deal with a loss."""


def end_reservations(store: Store) -> None:
    if _any_has_ended(store, Teammates(store)):
        with reservations.editing(store, Teammates(store)):
            pass


def _any_has_ended(store: Store, team: Teammates) -> bool:
    try:
        table = reservations.load(store)
    except Damaged:
        return True
    return len(reservations.standing(store, table, team)) < len(table)


def _remove(store: Store, kind: str, name: str) -> None:
    shutil.rmtree(store.path(FOLDER, kind, name), ignore_errors=True)
    files.discard(store.path(FOLDER, kind, name))


def remove_leftovers(store: Store) -> None:
    """Remove what only a live session needs."""
    # The files are listed before the sessions are, so that a new agent's are not taken for a dead one's.
    found = [(kind, name) for kind in ("notices", "tries") for name in files.names_in(store.path(FOLDER, kind))]
    team = Teammates(store)
    for kind, token in found:
        if not team.live(token):
            _remove(store, kind, token)


def tell_of_removed_worktrees(store: Store) -> None:
    """Some CLIs can run no hook once their folder has gone, so the person is told of the edits that went with it."""
    if removed := [each for each in marks.checkouts_in_use(store) if not os.path.isdir(each.root)]:
        ledgers = [each for each in marks.every(store) if each.checkout in removed]
        settled = (0, store.clock.time() - _FOR_A_HOOK)
        loss_news.tell_person(store, Teammates(store), ledgers, "", settled)


def remove_old(store: Store) -> int:
    """Remove the marks, records and copies that have had their time. Return how many copies that was."""
    try:
        review.update(store, Teammates(store), [each for each in marks.every(store) if each.heading.is_watched])
    except AgentmailError as error:
        store.warn(f"cannot tell which edits have been committed: {error}")
    removed = copies.remove_old(store)
    names = files.names_in(store.path(FOLDER, "marks"))
    team, in_use = Teammates(store), set()
    for name in names:
        ledger = marks.load(store, name) if name.endswith(marks.ENDING) else None
        if ledger is None:
            _remove(store, "marks", name)
        elif _tend(store, team, ledger):
            in_use.add(ledger.checkout.id)
    for kind in ("conflicts", "worktrees"):
        for name in files.names_in(store.path(FOLDER, kind)):
            if not in_use.issuperset(name.split("-")):
                _remove(store, kind, name)
    for kind in ("calls", "stashes"):
        for name in files.older_in(store.path(FOLDER, kind), store.clock.time() - A_WEEK):
            _remove(store, kind, name)
    return removed


def _tend(store: Store, team: Teammates, listed: Ledger) -> bool:
    """Tell whether a ledger is still of use."""
    now, kept = store.clock.time(), Copies(store)
    has_rivals = marks.are_in_several_checkouts(store)
    with marks.editing(store, [listed]) as present:
        for ledger in list(present):
            has_lapsed = ledger.has_lapsed(team)
            for mark in list(ledger.marks.values()):
                may_be_unmerged = mark.state is State.COMMITTED and has_rivals
                is_needed = may_be_unmerged or (mark.is_watched and mark.state is not State.AWAY)
                if has_lapsed or (now - mark.edited_at > A_WEEK and not is_needed):
                    kept.drop(ledger.marks.pop(mark.key), NoCopy.NOT_NEEDED)
                elif mark.stands and mark.has_copy and not kept.has(mark):
                    ledger.marks[mark.key] = mark._replace(copy=NoCopy.NO_TEAMMATE)  # the next review makes another
            if team.live(ledger.owner.token):
                ledger.heading = ledger.heading._replace(alive_at=now)
            elif has_lapsed or not (ledger.marks or ledger.checkout.is_linked):
                present.remove(ledger)
                ledger.remove()
        return bool(present)

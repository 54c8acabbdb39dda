"""Ending the reservations whose time or holder has gone, and removing what ended agents have left."""

import shutil

from agentmail.guard import FOLDER, reservations
from agentmail.guard.reservations import Damaged
from agentmail.guard.teammates import Teammates
from agentmail.store.store import Store
from agentmail.system import files

_OWNERS_IN_A_NAME = {"marks": 1, "notices": 1, "tries": 1, "conflicts": 2}


def end_reservations(store: Store) -> None:
    if _any_has_ended(store, Teammates(store)):
        with reservations.editing(store, Teammates(store)):
            pass


def remove_leftovers(store: Store) -> None:
    # The files are listed before the sessions are, so that a new agent's are not taken for a dead one's.
    found = [(kind, name) for kind in _OWNERS_IN_A_NAME for name in files.names_in(store.path(FOLDER, kind))]
    team = Teammates(store)
    for kind, name in found:
        if all(map(team.live, name.split("-")[: _OWNERS_IN_A_NAME[kind]])):
            continue
        if kind == "conflicts":
            files.remove(store.path(FOLDER, kind, name))
        else:
            shutil.rmtree(store.path(FOLDER, kind, name), ignore_errors=True)


def _any_has_ended(store: Store, team: Teammates) -> bool:
    try:
        table = reservations.load(store)
    except Damaged:
        return True
    return len(reservations.standing(store, table, team)) < len(table)

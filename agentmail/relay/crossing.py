"""Carrying mail across a link, both ways. It takes the relay's steps with no server between, so it has its promises."""

from agentmail.relay import wire
from agentmail.relay.arrivals import Arrivals
from agentmail.relay.departures import Departures
from agentmail.remote.links import TEAM, Link
from agentmail.store.store import Store
from agentmail.system import files

_ROOM = 256 * 1024


def cross(here: Store, link: Link) -> bool:
    """Carry some of what waits, and tell whether there was any. A fault in one direction does not stop the other."""
    there = link.open(here)
    try:
        went = _carry(here, link.own_name, there, link.name)
    finally:
        came = _carry(there, link.name, here, link.own_name)
    return went or came


def _carry(origin: Store, origin_name: str, target: Store, target_name: str) -> bool:
    """Both stores' mailmen do this, and take turns by a lock in the target."""
    arrivals, departures = Arrivals(target, TEAM), Departures(origin, TEAM)
    has_moved = False
    with target.lock("links"):
        arrivals.recover()
        for consignment in departures.due(target_name, _ROOM):
            departures.learn(target_name, arrivals.accept(origin_name, wire.lines(consignment.data)))
            has_moved = True
        due = [each for each in arrivals.due_receipts() if each.host == origin_name]
        if due:
            departures.learn(target_name, [each.receipt for each in due])
        for each in due:
            files.remove(each.path)
    return has_moved


def tidy(store: Store) -> None:
    Departures(store, TEAM).tidy()
    Arrivals(store, TEAM).seen.forget_old()

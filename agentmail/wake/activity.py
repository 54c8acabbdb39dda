"""What an agent is doing, for the person and the other agents to see, and the cause of a stall. No I/O."""

from collections.abc import Mapping
from typing import NamedTuple

from agentmail import durations

STATES = ("idle", "busy", "blocked", "failed", "waiting", "paused", "gone", "unknown")
STUCK = ("blocked", "failed")
"""The states that only the person can end."""
DEADLOCK = "so none of them can go on"


class Activity(NamedTuple):
    state: str = "unknown"
    since: float = 0
    """When the state began, or 0 if that is not known."""
    detail: str = ""
    waits_for: str = ""
    """The name that it has asked."""
    until: float = 0
    """When the usage limit that has stopped it is reset, if its CLI says."""


class Signs(NamedTuple):
    """All that an agent's activity is told from."""

    status: Activity
    """What its status says."""
    gone: Activity | None = None
    stall: Activity | None = None
    """The dialog or the failure that a hook has told of."""
    screen: Activity | None = None
    asks: Activity | None = None
    halt: Activity | None = None


def conclude(signs: Signs) -> Activity:
    if signs.gone:
        return signs.gone
    own = _own(signs)
    if own.state in STUCK:
        return own
    if signs.asks:
        return signs.asks
    return signs.halt if signs.halt and own.state == "idle" else own


def _own(signs: Signs) -> Activity:
    """Hooks come first. The screen adds what no hook tells: an Esc, an answered dialog, and some errors."""
    stall, screen = signs.stall, signs.screen
    if screen is None:
        return stall or signs.status
    if stall and (stall.state == "failed" or screen.state == "blocked"):
        return stall
    if stall or screen.state in STUCK or signs.status.state == "unknown":
        return screen
    return signs.status


def _clause(activity: Activity, now: float) -> str:
    """Say what is wrong, in words that follow the agent's name."""
    length = f" for {durations.spelled(now - activity.since)}" if activity.since else ""
    return {
        "blocked": f"has been at {activity.detail}{length}",
        "failed": f"has been stopped by {activity.detail}{length}",
        "paused": "is paused",
        "gone": "has gone",
    }.get(activity.state, "")


def stall(name: str, team: Mapping[str, Activity], now: float, person: str) -> str:
    """Follow an agent's waits to their cause. Return an empty text if they end at an agent that is not stuck.

    `team` and each `waits_for` spell a name in the same way.
    """
    chain = [name]
    while (following := team.get(chain[-1], Activity()).waits_for) and following not in chain:
        chain.append(following)
    last = team.get(chain[-1], Activity())
    if len(chain) == 1:
        return f"{name} {_clause(last, now)}" if last.state in STUCK else ""
    path = f"{name} waits for " + ", which waits for ".join(chain[1:])
    if last.waits_for:
        return f"{path}, which waits for {last.waits_for}, {DEADLOCK}"
    if chain[-1] == person:
        return f"{path}, who has not answered for {durations.spelled(now - team[chain[-2]].since)}"
    cause = _clause(last, now)
    return f"{path}, which {cause}" if cause else ""

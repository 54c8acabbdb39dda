"""`agentmail pause`."""

from agentmail.cli import acting, output
from agentmail.team import pausing

_HEADINGS = (
    "Stopped",
    "Stopping after the current tool call",
    "Cannot be stopped, since no hook of theirs runs here",
)


def standstill_lines(found: pausing.Standstill) -> list[str]:
    return [f"{heading}: {', '.join(agents)}" for heading, agents in zip(_HEADINGS, found, strict=True) if agents]


def run(words: list[str] | None = None, as_json: bool = False) -> None:
    """End every agent's turn after its current tool call, and hold all wakes.

    Mail is still stored. Run it again to see who has stopped since. `agentmail resume` lifts it.

    Examples:
      agentmail pause "wrong branch"
    """
    store, reason = output.store(), " ".join(words or ()).strip()
    pausing.pause_team(store, acting.for_the_log(store), reason)
    found = pausing.standstill(store)
    heading = "Team paused; `agentmail resume` lifts that"
    output.report(as_json, {"paused": True, **found._asdict()}, heading, *standstill_lines(found))
    if advice := pausing.advice_on_old_hooks(store):
        output.warn(f"{advice}; run `agentmail setup`, and restart each")

"""`agentmail pins`."""

from agentmail.cli import output
from agentmail.store import pins


def run(as_json: bool = False) -> None:
    """List the team's pinned decisions.

    Examples:
      agentmail pins
    """
    store = output.store()
    found = pins.load(store) if store.exists() else []
    for each in found:
        output.report(as_json, each._asdict(), each.line)
    if not (found or as_json):
        output.say("No pins")

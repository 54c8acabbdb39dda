"""`agentmail reservations`."""

from agentmail.cli import output
from agentmail.guard import reserving


def run(as_json: bool = False) -> None:
    """List the reserved files, and who holds them.

    It needs no name. Patterns are shown from the root of the repository.

    Examples:
      agentmail reservations
    """
    listed = reserving.listing(output.store())
    for each in listed:
        line = f"{each['pattern']}  {each['holder']}  until {each['expires_at'][:19]}Z  {each['reason']}"
        output.report(as_json, each, line.rstrip())
    if not (listed or as_json):
        output.say("No reservations")

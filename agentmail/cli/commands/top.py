"""`agentmail top`."""

import sys
from contextlib import suppress

from agentmail.cli import output
from agentmail.cli.views import top as top_view
from agentmail.errors import NoName
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import board
from agentmail.system import streams


def run(once: bool = False, as_json: bool = False) -> None:
    """Watch the team: status, unread mail, and why a wake is held.

    Press q to leave.

    Examples:
      agentmail top
      agentmail top --json
    """
    store, caller = output.store(), None
    with suppress(NoName):
        caller = identify(store, Panes(store))

    def look() -> board.Board:
        return board.look(store, caller, top_view.RECENT)

    if as_json:
        for row in look().agents:
            output.say_json(row._asdict())
    elif not streams.is_terminal(sys.stdout):
        top_view.plain(look())
    elif once:
        top_view.once(look())
    else:
        top_view.live(look)

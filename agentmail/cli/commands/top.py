"""`agentmail top`."""

import sys
from contextlib import suppress

from agentmail.cli import output
from agentmail.cli.views import top as top_view
from agentmail.errors import AgentmailError
from agentmail.guard.overview import Overview
from agentmail.identity.caller import Caller, identify
from agentmail.identity.panes import Panes
from agentmail.mail import board
from agentmail.store.store import Store
from agentmail.system import streams


def run(once: bool = False, as_json: bool = False) -> None:
    """Watch the team and work with it, as the person.

    It shows what each agent is doing and who is stuck. Pick one to read its mail, write to it, answer it or go to its
    pane. The last line lists the keys.

    Examples:
      agentmail top
      agentmail top --once
    """
    store, caller = output.store(), None
    with suppress(AgentmailError):
        caller = identify(store, Panes(store))
    if as_json:
        for row in _look(store, caller).agents:
            output.say_json(row._asdict())
    elif once or not (streams.is_terminal(sys.stdin) and streams.is_terminal(sys.stdout)):
        top_view.plain(_look(store, caller))
    else:
        _work(store, caller)


def _look(store: Store, caller: Caller | None) -> board.Board:
    return Overview(store).added_to(board.look(store, caller))


def _work(store: Store, caller: Caller | None) -> None:
    from agentmail.cli.desk.app import Screen
    from agentmail.cli.desk.model import Desk

    Screen(Desk(store, caller)).run()

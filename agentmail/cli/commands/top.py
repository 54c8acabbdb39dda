"""`agentmail top`."""

import sys
from contextlib import suppress

from agentmail.cli import output
from agentmail.cli.views import top as top_view
from agentmail.errors import AgentmailError, explain
from agentmail.guard.overview import Overview
from agentmail.identity.caller import Caller, identify
from agentmail.identity.panes import Panes
from agentmail.store.store import Store
from agentmail.system import streams
from agentmail.team import board


def run_top(once: bool = False, every: bool = False, as_json: bool = False) -> int:
    """Watch the team and work with it, as the person.

    It shows what each agent is doing and who is stuck. Pick one to read its mail, write to it, answer it or go to its
    pane. The last lines list the keys.

    Examples:
      agentmail top
      agentmail top --once
      agentmail top --all
    """
    if every:
        return _show_all(as_json)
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
    return 0


def _show_all(as_json: bool) -> int:
    """A store that cannot be read hides no other. An agent of a linked store is listed only with its own team."""
    stores, has_failed = output.every_store(), False
    for number, store in enumerate(stores):
        try:
            seen = Overview(store).added_to(board.look(store, None, with_linked=False))
        except (AgentmailError, OSError) as error:
            output.tell(f"error: {store.root}: {explain(error)}")
            has_failed = True
            continue
        if as_json:
            for row in seen.agents:
                output.say_json({"store": store.root} | row._asdict())
        else:
            output.say(*([""] if number else []), f"== {store.root}")
            top_view.plain(seen)
    if not (stores or as_json):
        output.say("No teams")
    return int(has_failed)


def _look(store: Store, caller: Caller | None) -> board.Board:
    return Overview(store).added_to(board.look(store, caller))


def _work(store: Store, caller: Caller | None) -> None:
    from agentmail.cli.live_top.app import Screen
    from agentmail.cli.live_top.model import Model

    Screen(Model(store, caller)).run()

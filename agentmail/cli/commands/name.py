"""`agentmail name`."""

from agentmail.cli import output
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import presence


def run(new_name: str | None = None, as_json: bool = False) -> None:
    """Print your name, or bind one to this pane.

    A bound name survives window renames, and lets the panes of one window be separate agents.

    Examples:
      agentmail name
      agentmail name reviewer
    """
    store = output.store()
    panes = Panes(store)
    if new_name is None:
        caller = identify(store, panes)
        presence.introduce(store, caller)
    else:
        caller = presence.take_name(store, new_name, panes)
    output.report(as_json, {"name": caller.name}, caller.name)

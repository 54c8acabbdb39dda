"""`agentmail unlink`."""

import os
from contextlib import suppress

from agentmail.cli import output
from agentmail.cli.commands.link import place_of
from agentmail.errors import AgentmailError
from agentmail.remote import links, outbox
from agentmail.remote.links import Link


def run(which: str, as_json: bool = False) -> None:
    """End a link, both ways. Mail that was sent is delivered first.

    Examples:
      agentmail unlink backend
    """
    from agentmail.relay import crossing

    store = output.store()
    link = _find(links.of(store), which)
    with suppress(AgentmailError, OSError):  # what is left is told below
        while crossing.cross(store, link):
            pass
    links.remove(store.root, link)
    waiting = len(outbox.unsent(store, links.TEAM).get(link.name, ()))
    output.report(as_json, {"name": link.name, "store": link.root, "waiting": waiting}, f"Unlinked {link.name}")
    if waiting:
        advice = f"they go if you link a store as {link.name}, and `agentmail recall ID` withdraws one"
        output.tell(f"warning: {waiting} message(s) for {link.name} stay in the outbox; {advice}")


def _find(known: dict[str, Link], which: str) -> Link:
    if found := known.get(which.strip().lower()):
        return found
    folder = os.path.realpath(os.path.expanduser(which))
    for link in known.values():
        if folder in (link.root, os.path.dirname(link.root)):
            return link
        if os.path.isdir(folder) and place_of(folder).root == link.root:
            return link
    raise AgentmailError(f"there is no link {which[:70]!r}; `agentmail links` lists them")

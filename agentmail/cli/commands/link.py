"""`agentmail link`."""

import os

from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.remote import hosts, links
from agentmail.store import intake, location, teams
from agentmail.store.location import Location


def run(path: str, name: str | None = None, as_json: bool = False) -> None:
    """Let this repository's agents and another's write to each other.

    An agent there is then NAME@FOLDER. The link works both ways, and needs no server.

    Examples:
      agentmail link ../backend
      agentmail link ~/src/shop-api --as backend
      agentmail ask api@backend "Which port is it?"
    """
    here, there = output.store(), output.store(place_of(path))
    if there.root == here.root:
        raise AgentmailError(f"{path} has this very store, so its agents can be written to already")
    chosen = links.chosen_name(there.root, name)
    if (relay := hosts.link(here)) and (chosen == relay.host or hosts.host(here, relay.team, chosen)):
        raise AgentmailError(f"{chosen} is a host of the relay's team; give this link another name with --as NAME")
    for store in (here, there):
        intake.prepare(store)
        if not store.is_local():
            raise AgentmailError(f"{store.root} is committed to git; delete it, or run `git rm -r --cached .agentmail`")
        teams.note(store.root)
    link = links.add(here.root, there.root, chosen)
    line = f"Linked: agents there are NAME@{link.name}, and they know those here as NAME@{link.own_name}"
    output.report(as_json, {"name": link.name, "store": link.root, "own_name": link.own_name}, line)
    if why := link.trouble(here):
        output.tell(f"note: {why}")


def place_of(path: str) -> Location:
    """Return the store that a folder is, or that a command run in it would use."""
    folder = os.path.expanduser(path)
    if not os.path.isdir(folder):
        raise AgentmailError(f"{path or 'an empty path'} is not a folder; give the path of the other repository")
    is_store = os.path.isfile(os.path.join(folder, "format")) and os.path.isdir(os.path.join(folder, "mailboxes"))
    return location.of_store_or_project(folder) if is_store else location.of_folder(folder)

"""`agentmail link`, `links` and `unlink`."""

import os
from contextlib import suppress

from agentmail.cli import output
from agentmail.cli.views import columns
from agentmail.errors import AgentmailError
from agentmail.remote import hosts, links, outbox
from agentmail.remote.links import Link
from agentmail.store import intake, location, teams
from agentmail.store.location import Location


def run_link(path: str, name: str | None = None, as_json: bool = False) -> None:
    """Let this repository's agents and another's write to each other.

    An agent there is then NAME@FOLDER. The link works both ways, and needs no server.

    Examples:
      agentmail link ../backend
      agentmail link ~/src/shop-api --as backend
      agentmail ask api@backend "Which port is it?"
    """
    here, there = output.store(), output.store(_place_of(path))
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


def _place_of(path: str) -> Location:
    """Return the store that a folder is, or that a command run in it would use."""
    folder = os.path.expanduser(path)
    if not os.path.isdir(folder):
        raise AgentmailError(f"{path or 'an empty path'} is not a folder; give the path of the other repository")
    is_store = os.path.isfile(os.path.join(folder, "format")) and os.path.isdir(os.path.join(folder, "mailboxes"))
    return location.of_store_or_project(folder) if is_store else location.of_folder(folder)


def run_links(as_json: bool = False) -> None:
    """List the repositories that this one is linked with.

    Examples:
      agentmail links
    """
    store = output.store()
    unsent = outbox.unsent(store, links.TEAM)
    rows = [["NAME", "STORE", "CALLS US", "WAITING", "NOTE"]]
    for name, link in sorted(links.of(store).items()):
        waiting, trouble = len(unsent.get(name, ())), link.trouble(store)
        rows.append([name, link.root, link.own_name, str(waiting), trouble or ""])
        if as_json:
            fields = {"name": name, "store": link.root, "own_name": link.own_name}
            output.say_json(fields | {"waiting": waiting, "trouble": trouble})
    if not as_json:
        output.say(*(columns.aligned(rows) if rows[1:] else ["No links; `agentmail link PATH` makes one"]))


def run_unlink(which: str, as_json: bool = False) -> None:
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
        if os.path.isdir(folder) and _place_of(folder).root == link.root:
            return link
    raise AgentmailError(f"there is no link {which[:70]!r}; `agentmail links` lists them")

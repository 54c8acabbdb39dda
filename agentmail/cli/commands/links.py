"""`agentmail links`."""

from agentmail.cli import output
from agentmail.cli.views import columns
from agentmail.remote import links, outbox


def run(as_json: bool = False) -> None:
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

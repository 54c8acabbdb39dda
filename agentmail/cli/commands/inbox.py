"""`agentmail inbox`."""

import sys

from agentmail.cli import output
from agentmail.cli.printer import Printer
from agentmail.identity import person
from agentmail.identity.caller import as_person
from agentmail.identity.panes import Panes
from agentmail.mail import receiving
from agentmail.mail.roster import Roster
from agentmail.system import streams
from agentmail.team.activities import Team


def run(peek: bool = False, as_json: bool = False) -> None:
    """Read the mail that agents have sent to you, the person.

    On a terminal it also says who is stuck. Answer with `agentmail reply ID "TEXT"`.

    Examples:
      agentmail inbox
    """
    store = output.store()
    person.check(store, "read their inbox")
    show = Printer(store, as_person(), several=True, as_json=as_json)
    if peek:
        receiving.peek(store, as_person(), show)
    elif store.exists():
        receiving.Reader(store, as_person()).take(show)
    if as_json:
        return
    if not show.count:
        output.say("No unread messages")
    if streams.is_terminal(sys.stdout):
        panes = Panes(store)
        stalls = Team(store, panes, looks=True).stalls(Roster(store, None, panes).everyone())
        output.say(*([""] if stalls else []), *(f"Stuck: {line}" for line in stalls))

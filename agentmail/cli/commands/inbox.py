"""`agentmail inbox`."""

import sys

from agentmail.cli import output
from agentmail.cli.printer import Printer
from agentmail.identity import person
from agentmail.identity.caller import as_person
from agentmail.mail import receiving
from agentmail.system import streams
from agentmail.team.snapshot import Snapshot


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
        stalls = Snapshot(store).stalls()
        output.say(*([""] if stalls else []), *(f"Stuck: {line}" for line in stalls))

"""`agentmail pin`."""

from agentmail.cli import output
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail.sending import Sender
from agentmail.team import decisions


def run(words: list[str], as_json: bool = False) -> None:
    """Keep a decision for the whole team, and for every agent that joins later.

    Examples:
      agentmail pin "money is integer cents"
    """
    store = output.store()
    added = decisions.pin(Sender(store, identify(store, Panes(store))), " ".join(words))
    output.report(as_json, added._asdict(), f"Pinned as #{added.id}")

"""`agentmail onboard`."""

from agentmail.cli import output
from agentmail.cli.commands import recipients
from agentmail.errors import NoName
from agentmail.mail import briefing
from agentmail.store import names, pins


def run(as_json: bool = False) -> None:
    """Print a short briefing for an agent.

    It says who the agent is, who else is here, and which commands to use.

    Examples:
      agentmail onboard
      agentmail onboard >> AGENTS.md
    """
    store = output.store()
    try:
        caller, roster = recipients.team(store)
        own, others = caller.name, [each.name for each in roster.agents()]
    except NoName:
        own, others = None, []
    if own == names.PERSON:  # the briefing is for whichever agent they give it to
        own = None
    whole = briefing.whole(own, others, pins.load(store))
    output.report(as_json, {"name": own, "others": others, "text": whole}, *whole.splitlines())

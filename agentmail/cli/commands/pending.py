"""`agentmail pending`."""

import sys

from agentmail import durations
from agentmail.cli import output
from agentmail.mail import display
from agentmail.team import open_tasks


def run(as_json: bool = False) -> None:
    """List the team's open tasks and questions.

    Examples:
      agentmail pending
    """
    found = open_tasks.pending(output.store())
    for each in found:
        if as_json:
            output.say_json(each)
            continue
        unread = ", not read yet" if each.get("state") == "unread" else ""
        age = durations.spelled(each["age"])
        output.say(f"{open_tasks.kind(each)} #{each['id']}  {each['from']} -> {each['to']}  open for {age}{unread}")
        output.write(display.quote(each), sys.stdout)
    if not (found or as_json):
        output.say("No open tasks or questions")

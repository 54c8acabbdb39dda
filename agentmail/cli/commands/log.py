"""`agentmail log`."""

import sys

from agentmail import durations
from agentmail.cli import output
from agentmail.cli.views import conversation
from agentmail.errors import AgentmailError
from agentmail.mail import history
from agentmail.system import streams


def run(
    lines: int | None = None,
    follow: bool = False,
    agent: str | None = None,
    thread: str | None = None,
    since: str | None = None,
    grep: str | None = None,
    as_json: bool = False,
) -> None:
    """Print the conversation, oldest first.

    Examples:
      agentmail log --since 1h -n 20
      agentmail log -f --agent bob
      agentmail log --thread k3Zt81Qa
    """
    if lines is not None and lines < 0:
        raise AgentmailError("--lines: give a number from 0 up")
    store, show = output.store(), conversation.printer(as_json)
    earliest = None if since is None else store.clock.time() - durations.seconds(since, "--since")
    wanted = history.Filter(agent, None if thread is None else history.thread_of(store, thread), grep, earliest)
    if follow:
        history.follow(store, wanted, 10 if lines is None else lines, show)
    is_empty = True
    for each in history.latest(store, wanted, lines):
        show(each)
        is_empty = False
    if is_empty and not as_json and streams.is_terminal(sys.stdout):
        output.say("No messages")

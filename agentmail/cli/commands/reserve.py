"""`agentmail reserve`."""

import os

from agentmail import durations
from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.guard import reserving
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes


def run(
    words: list[str] | None = None,
    lasts: str | None = None,
    reason: str = "",
    wait: bool = False,
    timeout: str | None = None,
    as_json: bool = False,
) -> None:
    """Reserve files that you plan to change.

    Other agents' edits of them are refused, in every worktree, until you release them or end.
    It exits 1, and reserves nothing, if a pattern overlaps another agent's.

    Examples:
      agentmail reserve 'src/auth/**' --reason "new login flow"
      agentmail reserve package.json --for 10m --wait
    """
    if timeout is not None and not wait:
        raise AgentmailError("--timeout needs --wait; to say how long the reservation lasts, use --for")
    store = output.store()
    caller = identify(store, Panes(store))
    request = reserving.Request(store, caller, words or [], os.getcwd(), durations.optional(lasts, "--for"), reason)
    for each in request.take(wait=wait, timeout=durations.optional(timeout, "--timeout")):
        output.report(as_json, each, f"Reserved {each['pattern']} until {each['expires_at'][:19]}Z")

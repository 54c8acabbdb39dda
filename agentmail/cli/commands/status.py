"""`agentmail status` and `name`: what an agent says of itself."""

from agentmail.cli import output
from agentmail.errors import AgentmailError, NoName
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import presence
from agentmail.store.entries import STATUSES


def run_status(words: list[str] | None = None, doing: str | None = None, as_json: bool = False) -> int:
    """Say whether you may be woken.

    `ready` is woken once when mail comes; `work` and `offline` are left alone. An agent that has never given a
    status is woken at once, and reminded every minute until it has read its mail. `idle` means `ready`. Hooks
    do all this for an agent that has them. With no name it exits 0 in silence.

    Examples:
      agentmail status work --doing "the cart total"
      agentmail status ready
    """
    if not words:
        raise AgentmailError(f"missing required argument: status; give one of {', '.join(STATUSES)}")
    if (status := presence.status_meant(" ".join(words))) not in STATUSES:
        output.tell(f"Invalid status: {status}. Valid: {', '.join(STATUSES)}")
        return 1
    store = output.store()
    try:
        caller = identify(store, Panes(store))
    except NoName:
        return 0  # hooks call this wherever their agent runs
    presence.set_status(store, caller, status, doing)
    if as_json:
        output.say_json({"name": caller.name, "status": status})
    return 0


def run_name(new_name: str | None = None, as_json: bool = False) -> None:
    """Print your name, or take a new one.

    It goes to your CLI's session, or else to your pane, where it survives window renames and lets split panes be
    separate agents. Waiting mail, open tasks and replies follow, and whoever writes to the old name is told the new
    one.

    Examples:
      agentmail name
      agentmail name reviewer
    """
    store = output.store()
    panes = Panes(store)
    if new_name is None:
        caller = identify(store, panes)
        presence.introduce(store, caller)
    else:
        caller = presence.take_name(store, new_name, panes)
    output.report(as_json, {"name": caller.name}, caller.name)

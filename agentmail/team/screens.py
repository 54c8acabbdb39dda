"""What an agent's pane shows, as plain text."""

from agentmail import terminals, text
from agentmail.errors import AgentmailError
from agentmail.identity.panes import NoPane, Panes
from agentmail.store import entries, names
from agentmail.store.store import Store
from agentmail.team import wakes
from agentmail.terminals import cells
from agentmail.wake import screen


def of(store: Store, name: str) -> list[str]:
    """Return the rows, less the blank ones at the end. A pane that shows anything but an agent is the person's own."""
    key = names.key(name)
    entry = entries.load(store).get(key)
    try:
        pane = Panes(store).find(key, entry).address
    except NoPane as error:
        raise AgentmailError(f"there is no screen of {name} to show: {error}") from None
    shown = terminals.connect(pane.server).look(pane)
    if not screen.holds_an_agent(shown, wakes.known_agents(store, entry)):
        raise AgentmailError(f"only an agent's pane is shown, and that of {name} is running {shown.command}")
    return "\n".join(text.one_line(row.text) for row in cells.parse(shown.rows, 0)).rstrip().split("\n")

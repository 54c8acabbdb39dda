"""The demo's two edits of one file. A stand-in has no hooks, so it calls the guard as a hook would."""

import os
from pathlib import Path

from agentmail import terminals
from agentmail.guard.edits import Edit
from agentmail.guard.verdict import Actor
from agentmail.identity import registry, sessions
from agentmail.identity.evidence import Origin
from agentmail.identity.panes import Panes
from agentmail.store import location
from agentmail.store.store import Store
from agentmail.system import processes

FILE = "src/auth.py"


def _begin(name: str) -> Edit:
    """Give this process a session, and return its edit of the file."""
    store, folder = Store(location.here(), print), os.getcwd()
    origin = Origin(name, terminals.own_address(), folder, tuple(filter(None, [processes.describe(os.getpid())])))
    session = sessions.new(store, "stand-in", name, folder)._replace(variable=os.environ.get("AGENTMAIL_NAME", ""))
    registry.acquire(store, origin, session, Panes(store))
    return Edit(store, Actor(name, session.token, "", may_be_refused=True), [os.path.abspath(FILE)])


def edit(name: str) -> str:
    """Write the file, and return its path."""
    own = _begin(name)
    Path(FILE).parent.mkdir(exist_ok=True)
    Path(FILE).write_text("from hmac import compare_digest\n", "utf-8")
    own.after()
    return FILE


def try_to_edit(name: str) -> str:
    """Return the first sentence of the refusal, or nothing if the edit would pass."""
    verdict = _begin(name).before()
    return verdict.text.partition(". ")[0] if verdict.refuses else ""

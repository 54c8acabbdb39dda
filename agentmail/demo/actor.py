"""A stand-in agent. It sits at a prompt until woken, then reads its mail and says its next line."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from agentmail import terminals
from agentmail.guard.edits import Edit
from agentmail.guard.verdict import Actor
from agentmail.identity import registry, sessions
from agentmail.identity.evidence import Origin
from agentmail.identity.panes import Panes
from agentmail.store import location
from agentmail.store.store import Store
from agentmail.system import process, processes
from agentmail.wake import WAKE_LINE

FILE = "src/auth.py"
"""Both stand-ins edit it."""
JOURNAL = "journal.jsonl"
SCRIPT = (
    ("alice", "bob", "Please review src/auth.py."),
    ("bob", "alice", "Line 42 compares tokens with ==. Use compare_digest."),
    ("alice", "bob", "Fixed, thanks."),
)


def _record(name: str, event: str, detail: str = "") -> None:
    with open(f"{name}.{JOURNAL}", "a", encoding="utf-8") as journal:
        journal.write(json.dumps({"at": time.time(), "who": name, "event": event, "detail": detail}) + "\n")


def _agentmail(name: str, *arguments: str) -> str:
    command = [*process.own_command(), *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=process.environment())
    if done.returncode:
        _record(name, "failed", f"agentmail {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
        sys.exit(1)
    return done.stdout.decode()


def _await_mail(name: str, in_pane: bool) -> None:
    if in_pane:
        _record(name, "woken", line := input("> "))
        if line != WAKE_LINE:
            _record(name, "failed", f"it was typed {line!r}")
    mail = json.loads(_agentmail(name, "receive", "--json", *(() if in_pane else ("--wait", "--timeout", "60"))))
    _record(name, "read", mail["payload"])


def act(name: str) -> None:
    in_pane = "AGENTMAIL_NAME" not in os.environ
    if in_pane:
        print(f"{name} is starting", flush=True)  # a hidden console counts as a pane once it shows something
        _agentmail(name, "name", name)
    _agentmail(name, "status", "ready")
    _record(name, "ready")
    for sender, recipient, words in SCRIPT:
        if name == sender:
            if words == SCRIPT[-1][2]:
                _record(name, "edited", _edit(name))
            _agentmail(name, "send", recipient, words)
            _record(name, "sent", words)
        else:
            _await_mail(name, in_pane)
    if name == SCRIPT[-1][1]:
        _record(name, "refused", _try_to_edit(name))
    _record(name, "done")
    time.sleep(60)  # until the stage ends us, so that the mailman sees its last wake through


def _begin_edit(name: str) -> Edit:
    """Give this process a session, and return its edit. With no hooks, it calls the guard as a hook would."""
    store, folder = Store(location.here(), print), os.getcwd()
    origin = Origin(name, terminals.own_address(), folder, tuple(filter(None, [processes.describe(os.getpid())])))
    session = sessions.new(store, "stand-in", name, folder)._replace(variable=os.environ.get("AGENTMAIL_NAME", ""))
    registry.acquire(store, origin, session, Panes(store))
    return Edit(store, Actor(name, session.token, "", may_be_refused=True), [os.path.abspath(FILE)])


def _edit(name: str) -> str:
    """Write the file, and return its path."""
    own = _begin_edit(name)
    Path(FILE).parent.mkdir(exist_ok=True)
    Path(FILE).write_text("from hmac import compare_digest\n", "utf-8")
    own.after()
    return FILE


def _try_to_edit(name: str) -> str:
    """Return the first sentence of the refusal, or nothing if the edit would pass."""
    verdict = _begin_edit(name).before()
    return verdict.text.partition(". ")[0] if verdict.refuses else ""

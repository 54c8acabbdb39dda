"""A stand-in agent. It sits at a prompt until woken, then reads its mail and says its next line."""

import json
import os
import subprocess
import sys
import time

from agentmail.demo import collision
from agentmail.system import process
from agentmail.wake import WAKE_LINE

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
                _record(name, "edited", collision.edit(name))
            _agentmail(name, "send", recipient, words)
            _record(name, "sent", words)
        else:
            _await_mail(name, in_pane)
    if name == SCRIPT[-1][1]:
        _record(name, "refused", collision.try_to_edit(name))
    _record(name, "done")
    time.sleep(60)  # until the stage ends us, so that the mailman sees its last wake through, and our edit stays ours

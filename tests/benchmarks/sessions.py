"""A benchmark's stand-in for Claude Code: this process runs its hooks."""

import json
import os
import time
from itertools import count

from agentmail.identity import backups, sessions
from agentmail.store import entries, location
from agentmail.store.mailbox import Mailbox
from agentmail.store.mailman_lock import MailmanLock
from agentmail.store.store import Store
from agentmail.system import processes
from tests.benchmarks.rig import run

AS_CLAUDE = {"CLAUDE_CODE_ENTRYPOINT": "cli"}
_calls = count()


def new_store(team, name, *, locked=True):
    """Return the store of a new repository. While its lock is taken, no hook starts a mailman."""
    team.git("init", "-q", repo := team.root / name)
    store = Store(location.of_folder(str(repo)), print)
    store.make()
    if locked:
        MailmanLock(store).take()
    return store


def as_claude_apart(folder):
    return AS_CLAUDE | {"XDG_STATE_HOME": f"{folder}-state"}


class Hooks:
    def __init__(self, team, command, folder, *, apart=False):
        """A process has one session in a user's records. One that is `apart` has records of its own."""
        self._env = as_claude_apart(folder) if apart else AS_CLAUDE
        self._team, self._command, self._folder = team, command, folder

    def event(self, name, tool="Read", given=None):
        fields = {
            "session_id": f"bench-{os.path.basename(self._folder)}",
            "cwd": str(self._folder),
            "hook_event_name": name,
        }
        return fields | {"tool_name": tool, "tool_input": given or {}, "tool_use_id": f"toolu_{next(_calls)}"}

    def begin(self):
        self.as_command("SessionStart", expect=b"You are")
        time.sleep(1)  # its companion starts
        self.run(self.event("UserPromptSubmit"))
        return self

    def run(self, event, expect=b""):
        options = {"cwd": self._folder, "stdin": json.dumps(event).encode(), "expect": expect, "env": self._env}
        return run(self._team, self._command, None, "hook", "claude", **options)

    def as_command(self, *event, expect=b""):
        took, said = self.run(self.event(*event), expect)
        assert expect or not said, said
        return took


def add_idle_agents(team, store, number):
    """Give the store sessions as their hooks would record them, each held by a sleeping process. Return the tokens."""
    tokens = []
    with entries.editing(store) as known:
        for name in (f"idle-{each}" for each in range(number)):
            holder = processes.describe(team.start(None, command=["sleep", "3600"], stdout=None, stderr=None).pid)
            session = sessions.new(store, "claude", f"{name}-of-{store.origin()}", store.location.projects[0])
            session = session._replace(holders=[[holder.pid, holder.started]], keyless=True, transcript="/" + "t" * 120)
            known[name] = entries.Entry(recipient=name, status="ready", session=session._asdict())
            backups.save(store, known[name], session)
            Mailbox(store, name).make()
            tokens.append(session.token)
    return tokens


def hcoms_hook(team):
    """Return a case that times hcom's hook after a tool call, with no agent, which is its quickest."""
    event = json.dumps(Hooks(team, None, team.repo).event("PostToolUse")).encode()
    return lambda: run(team, [os.environ["BENCH_HCOM"]], None, "post", stdin=event)[0]

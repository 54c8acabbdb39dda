"""A team whose agents are the real CLIs, each with a scratch HOME, a dummy key and the scripted model."""

import json
import os
import time
from contextlib import suppress

import psutil

from agentmail import terminals
from agentmail.store import names
from agentmail.terminals.base import Address, Server
from agentmail.wake import screen
from tests.real_agents.clis import CLIS
from tests.real_agents.model import Model
from tests.real_agents.steps import Shell
from tests.support.team import SHELL, Team, eventually

PATIENCE = 90


class TooSlow(AssertionError):
    """A CLI did not start, draw or take a key in time. The `agents` task tries only such a test again."""


class RealTeam(Team):
    def __init__(self, root, monkeypatch, binary):
        super().__init__(root, monkeypatch)
        self.model = Model()
        for folder in ("bin", "tmp"):
            (root / folder).mkdir()
        self.command = [root / "bin" / "agentmail"]
        self.command[0].symlink_to(binary)
        monkeypatch.setenv("SHELL", "/bin/bash")
        monkeypatch.setenv("TMPDIR", str(root / "tmp"))
        self._clis = {}
        self.git("init", "-q")
        self.git("commit", "-q", "--allow-empty", "-m", "Begin")
        self.worktrees = {name: root / name for name in ("api", "web", "docs")}
        for path in self.worktrees.values():
            self.git("worktree", "add", "-q", path)
        for name, cli in CLIS.items():
            self._point_at_the_model(cli, f"{self.model.url}/{name}")

    def _point_at_the_model(self, cli, url):
        for name, value in cli.variables(url).items():
            self._monkeypatch.setenv(name, value)
        for path, content in cli.files(url, [self.repo, *self.worktrees.values()]).items():
            (self.home / path).parent.mkdir(parents=True, exist_ok=True)
            (self.home / path).write_text(content if isinstance(content, str) else json.dumps(content))

    def close(self):
        """What is printed here shows only for a test that failed."""
        for label in self.panes:
            with suppress(Exception):
                print(f"--- {label}", *filter(None, map(str.rstrip, self.screen(label).splitlines())), sep="\n")
        for path in (self.store / "mailman.log", self.store / "recipients.jsonl"):
            print(f"--- {path.name}\n{path.read_text() if path.exists() else ''}")
        print(
            "--- the model heard", *(f"{call.cli}: {call.fresh[-500:]!r}" for call in self.model.calls[-12:]), sep="\n"
        )
        super().close()
        self.model.close()
        for process in psutil.process_iter(["environ"]):  # the daemons that our CLIs left
            if (process.info["environ"] or {}).get("HOME") == str(self.home) and process != psutil.Process():
                with suppress(psutil.Error):
                    process.kill()

    def ours(self, word):
        """Yield this team's processes of agentmail that have this argument."""
        for process in psutil.process_iter(["environ", "cmdline"]):
            program, *arguments = process.info["cmdline"] or [""]
            is_ours = program.endswith("/agentmail") and (process.info["environ"] or {}).get("HOME") == str(self.home)
            if is_ours and word in arguments:
                yield process

    def kill_ours(self, word):
        """Return how many there were."""
        found = list(self.ours(word))
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        return len(found)

    def in_time(self, condition, what):
        """Wait for a CLI itself. While mail waits for an agent, the cause could be ours, so that is a plain failure."""
        try:
            return eventually(condition, what, PATIENCE)
        except AssertionError as error:
            waiting = {path.parent.name for path in self.store.glob("mailboxes/*/*.json")}
            if waiting - {"boss", names.PERSON_KEY}:
                raise
            raise TooSlow(error) from None

    def reading(self, label):
        pane = self.panes[label]
        socket, instance, _ = pane["TMUX"].rsplit(",", 2)
        address = Address(Server("tmux", socket), instance, pane["id"])
        return screen.read(terminals.connect(address.server).look(address))

    def launch(self, cli, label, *, named=True, cwd=None, in_tmux=True, flags="", before=""):
        """Start a CLI from a shell, as a person does. Outside tmux it is only watched through a pane."""
        opener = ["new-window"] if self.panes else ["new-session", "-x", 110, "-y", 36]
        self.window(None, SHELL, label=label, cwd=cwd, opener=[*opener, *(["-n", label] if named else [])])
        self._clis[label] = CLIS[cli]
        outside = "" if in_tmux else "env -u TMUX -u TMUX_PANE "
        self.on_pane(label, "send-keys", f"{before}{outside}{CLIS[cli].command} {flags}", "Enter")

        def started():
            if "2. Trust all and continue" in (shown := self.screen(label)):
                self.on_pane(label, "send-keys", "Enter" if "› 2. Trust all" in shown else "2")
                time.sleep(0.5)
            return self.is_idle(label)

        self.in_time(started, f"{label} starts")

    def is_idle(self, label):
        time.sleep(0.1)
        return (reading := self.reading(label)).agent and reading.verdict is screen.Verdict.TYPE

    def type(self, label, words):
        self.tmux("set-buffer", words)
        self.on_pane(label, "paste-buffer", "-p")
        self.in_time(lambda: words in self.screen(label), f"{label} shows {words!r}")

    def command_line(self, label, words):
        """Submit a line that no model need hear. A menu of commands takes a moment to catch up with it."""
        self.tmux("set-buffer", words)
        self.on_pane(label, "paste-buffer", "-p")
        time.sleep(1)
        self.on_pane(label, "send-keys", "Enter")
        time.sleep(1)

    def say(self, label, words):
        """Give the agent a prompt, as its person."""
        self.in_time(lambda: self.is_idle(label), f"{label} is idle")
        self.type(label, words)

        def submitted():
            if not self.model.hearing(words) and self.reading(label).reason == "its input is not empty":
                self.on_pane(label, "send-keys", "Enter")
            time.sleep(0.3)
            return self.model.hearing(words)

        self.in_time(submitted, f"{label} takes the prompt")

    def approve(self, label, proof):
        """Claude Code takes no key in a dialog's first moments. The approved command makes the file `proof`."""

        def approved():
            if "dialog" in self.reading(label).reason and not proof.exists():
                self.on_pane(label, "send-keys", self._clis[label].approve)
            time.sleep(1)
            return proof.exists()

        self.in_time(approved, f"{label}'s dialog is approved")

    def attempt(self, label, line):
        """Have the model run a line of shell, and refuse it if the CLI asks. Return whether it did ask."""
        cli, cue = self._clis[label], f"try line {len(self.model.calls)}."
        self.model.on(cue, Shell(line))
        self.say(label, cue)

        def asks():
            return cli.dialog in self.screen(label) and "dialog" in self.reading(label).reason

        def is_answered():
            return cue not in self.model.calls[-1].fresh

        def is_refused():
            if asks():
                self.on_pane(label, "send-keys", cli.decline)
                time.sleep(0.5)
            return self.is_idle(label)

        self.in_time(lambda: is_answered() or asks(), f"{label} runs {line!r} or asks")
        asked = not is_answered()
        self.in_time(is_refused, f"{label}'s turn ends")
        return asked

    def interrupt(self, label):
        for _ in range(self._clis[label].escapes):
            self.on_pane(label, "send-keys", "Escape")
            time.sleep(0.4)

    def sees(self, label, words):
        eventually(lambda: words in self.screen(label), f"{label} shows {words!r}", PATIENCE)

    def hears(self, words):
        return eventually(lambda: self.model.hearing(words), f"the model hears {words!r}", PATIENCE)[0]

    def rests(self, name):
        eventually(lambda: (self.entry(name) or {}).get("status") == "ready", f"{name} is ready", PATIENCE)

    def logs(self, words):
        eventually(lambda: words in self.log(), f"the log says {words!r}", PATIENCE)

    def log(self):
        return path.read_text() if (path := self.store / "mailman.log").exists() else ""

    def free_the_worktrees_names(self):
        for name, path in self.worktrees.items():
            self.git("worktree", "remove", path)
            self.git("branch", "-d", name)

    def set_up(self):
        """`setup` is kept from finding the CLIs, since asking all of them for their versions takes seconds."""
        path = os.pathsep.join(each for each in os.get_exec_path() if each != os.environ["PYTEST_AGENT_CLIS"])
        assert self.call(None, "setup", *CLIS, env={"PATH": path}).code == 0
        self.join("boss")

    def agent(self, cli, name, **options):
        """A CLI that is set up, and has had its first turn."""
        self.launch(cli, name, **options)
        self.say(name, f"hello {name}")
        self.rests(name)

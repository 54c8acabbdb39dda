"""A seeded storm for each real CLI. At its end, each message has been shown to the agent's own model or is unread.

PYTEST_STORM sets the number of messages.
"""

import json
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from agentmail.wake import WAKE_LINE
from tests.real_agents.cli import SUBAGENT
from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.steps import Mcp, Refusal, Shell
from tests.support.team import SHELL, eventually

MESSAGES = int(os.environ.get("PYTEST_STORM", "52"))
ROUNDS = max(13, MESSAGES // 18)
SIZES = [20] * 12 + [900] * 4 + [5000, 12_000, 60_000]
TOOL = Shell("agentmail recipients")
SAID_ONLY_TO_THE_AGENT = ("hello bob", "AgentMail", WAKE_LINE)

KILLER = """#!/bin/sh
if [ "$1" = hook ] && [ $# = 2 ] && [ -n "$(ls {doomed})" ]; then
    reply=$({agentmail} "$@")
    case $reply in *plum-*) rm {doomed}/$(ls {doomed} | head -1); kill -KILL $$;; esac
    printf %s "$reply"
else
    exec {agentmail} "$@"
fi
"""


class Storm:
    """Stands in for the model's `answer`. A request counts as shown only if the model answered it."""

    def __init__(self, team, cli):
        self.team, self.cli, self.random = team, CLIS[cli], random.Random(11)
        self.bodies, self.shown, self.steps = {}, set(), []
        self.rejecting = team.root / "reject"
        self.doomed = team.root / "doomed"
        self.doomed.mkdir()
        team.model.answer = self.answer
        reject = f"cat >/dev/null; if rm {self.rejecting} 2>/dev/null; then echo rejected >&2; exit 2; fi"
        self.cli.add_prompt_hook(team.home, reject)

    def answer(self, call):
        self.team.model.calls.append(call)
        if SUBAGENT in call.whole and not any(words in call.whole for words in SAID_ONLY_TO_THE_AGENT):
            return self._as_subagent(call)
        step = self.steps.pop(0) if self.steps else "Done."
        if callable(step):
            step = step()
        if not isinstance(step, Refusal):
            self.shown.update(number for number, body in self.bodies.items() if self._holds(call.whole, body))
        return step

    def _as_subagent(self, call):
        if "boss" not in call.whole:
            self.send(2, "--urgent")
            return TOOL
        return self.cli.subagents_answer

    @staticmethod
    def _holds(request, body):
        """The request has the body whole, or its start and the path of a file that has all of it."""
        if body in request:
            return True
        start = request.find(body[:200])
        path = start >= 0 and re.search(r"are in the file ([^\s\"]+\.txt)", request[start:])
        return bool(path) and Path(path[1]).read_text() == body

    def send(self, count, *flags):
        lines = []
        for _ in range(count):
            number = len(self.bodies)
            self.bodies[number] = f"plum-{number}-" + "x" * self.random.choice(SIZES) + f"-{number}-end"
            lines.append(json.dumps({"to": "bob", "payload": self.bodies[number]}))
        assert self.team.call("boss", "send", "--batch", *flags, stdin="\n".join(lines).encode()).code == 0

    def then_urgent(self, step):
        return lambda: (self.send(1, "--urgent"), step)[1]

    def api_error(self):
        self.steps = [Refusal(400), Refusal(400)]

    def error_after_a_tool(self):
        self.steps = [self.then_urgent(TOOL), Refusal(400), Refusal(400)]

    def failed_tool(self):
        self.steps = [self.then_urgent(self.cli.failing_tool), Shell("agentmail receive --all")]

    def subagent(self):
        self.steps = [self.cli.subagent or TOOL]

    def rejected_prompt(self):
        self.rejecting.touch()

    def escape(self):
        def press():
            self.team.interrupt("bob")
            time.sleep(1.5)
            return Refusal(400)

        self.steps = [press]

    def kill(self):
        def end():
            os.kill(self.team.entry("bob")["session"]["holders"][0][0], signal.SIGKILL)
            time.sleep(1)
            return Refusal(400)

        self.steps = [end]

    def then_more(self, step):
        return lambda: (self.send(3), step)[1]

    def fetches_by_shell(self):
        """The model trims the output twice. Its turn ends in an error just after a fetch that it has not trimmed."""
        trimmed = [self.then_more(Shell(f"agentmail receive --all | {cut} -4")) for cut in ("head", "tail")]
        self.steps = [*trimmed, self.then_more(Shell("agentmail receive --all")), Refusal(400), Refusal(400)]

    def fetches_by_mcp(self):
        fetch = Mcp("receive", {})
        self.steps = [self.then_more(fetch), fetch, Refusal(400), Refusal(400)]

    def killed_hooks(self):
        """The next two hooks that hand mail over are killed after their work. A plugin loses its process instead."""
        for number in range(2):
            (self.doomed / str(number)).touch()
        self.steps = [self.then_urgent(TOOL), lambda: (self.team.kill_ours("serve"), self.then_more(TOOL)())[1]]

    def killed_companion(self):
        def kill():
            for word in ("companion", "serve"):
                self.team.kill_ours(word)
            return self.then_urgent(TOOL)()

        kill()
        self.steps = [kill, kill]

    def wrap_hooks(self):
        """Put a script before agentmail, which kills a hook that has mail in its reply if a file says so."""
        path = self.team.command[0]
        script = KILLER.format(agentmail=path.readlink(), doomed=self.doomed)
        path.unlink()
        path.write_text(script)
        path.chmod(0o755)

    def compact(self):
        self.team.command_line("bob", self.cli.compact)

    def clear(self):
        self.team.command_line("bob", self.cli.clear)
        self.team.sees("bob", self.cli.cleared)

    def calm_down(self):
        """Do as a person would after a while: restart a dead CLI, and prompt one that sits idle with mail."""
        deadline, changed_at = time.monotonic() + PATIENCE, time.monotonic()
        while self.team.unread("bob") or self.team.entry("bob").get("status") != "ready":
            assert time.monotonic() < deadline, "the agent has gone deaf"
            time.sleep(0.3)
            if self.team.entry("bob").get("status") == "offline":
                self._restart()
                changed_at = time.monotonic()
            elif time.monotonic() > changed_at + 7:
                self._step_in()
                changed_at = time.monotonic()
            elif self.team.reading("bob").reason == "it is busy":
                changed_at = time.monotonic()

    def _step_in(self):
        reading = self.team.reading("bob")
        if reading.reason == "its input is not empty" or reading.has_line:  # a prompt that was taken back
            self.team.on_pane("bob", "send-keys", "C-c")
        elif "dialog" in self.team.reading("bob").reason and self.cli.dialog in self.team.screen("bob"):
            self.team.on_pane("bob", "send-keys", self.cli.approve)
        elif self.team.is_idle("bob"):
            self.team.command_line("bob", f"go on {len(self.team.model.calls)}")

    def _restart(self):
        self.team.on_pane("bob", "respawn-pane", "-k", *SHELL)
        self.team.on_pane("bob", "send-keys", self.cli.command, "Enter")
        eventually(lambda: self.team.entry("bob").get("status") != "offline", "it starts again", PATIENCE)


@pytest.mark.timeout(120 * ROUNDS)
@pytest.mark.parametrize("cli", CLIS)
def test_no_message_is_read_that_the_model_was_not_shown(real_team, cli):
    storm = Storm(real_team, cli)
    real_team.set_up()
    storm.wrap_hooks()
    real_team.agent(cli, "bob")
    troubles = [storm.api_error, storm.error_after_a_tool, storm.failed_tool, storm.subagent, storm.rejected_prompt]
    troubles += [storm.escape, storm.kill, storm.compact, storm.clear]
    troubles += [storm.fetches_by_shell, storm.fetches_by_mcp, storm.killed_hooks, storm.killed_companion]
    storm.random.shuffle(troubles)
    for number in range(ROUNDS):
        troubles[number % len(troubles)]()
        storm.send(-(-MESSAGES // ROUNDS))
        storm.calm_down()
        if set(storm.bodies) - storm.shown:  # a subagent in the background may be sending more just now
            time.sleep(5)
            storm.calm_down()
        assert set(storm.bodies) - storm.shown == set(), f"lost under {troubles[number % len(troubles)].__name__}"
    assert len(storm.bodies) >= MESSAGES
    assert "did not get its mail" in real_team.log()
    print(f"{cli}: {len(storm.shown)} of {len(storm.bodies)} shown")

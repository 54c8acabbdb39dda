"""A team's work gets finished with no person, though one holder meets its usage limit and another is killed."""

import os
import re
import signal
import time

import pytest

from tests.real_agents.steps import Limit, Mcp, Shell
from tests.support.team import eventually

HOLDERS = ["docs", "api", "docs", "api", "docs", "web", "docs", "docs"]
LIMITED, KILLED = 4, 6
SUBSCRIBER = "env -u ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN=dummy "


def start(team, cli, name):
    team.agent(cli, name, cwd=team.worktrees.get(name), before=SUBSCRIBER if cli == "claude" else "")


@pytest.mark.parametrize(("usual", "limited"), [("claude", "codex"), ("codex", "claude")])
def test_a_chain_of_eight_ends_although_one_holder_meets_its_limit_and_one_is_killed(real_team, usual, limited):
    team, sent = real_team, []
    team.set_up()
    for name in ("lead", "docs", "web"):
        start(team, usual, name)
    start(team, limited, "api")

    def policy(call):
        """The lead has only its mail to go by, and runs the command that it finds there."""
        if command := re.search(r"`(agentmail assign \w+) NAME`", call.fresh):
            return Shell(f"{command[1]} docs")
        if "hand out the work" in call.whole and len(sent) < len(HOLDERS):
            earlier = re.findall(r"Message #(\w+) sent", call.fresh)
            sent.append(HOLDERS[len(sent)])
            order = f"--after {earlier[0]}" if earlier else ""
            return Shell(f"agentmail send {sent[-1]} --task {order} 'Step {len(sent)} of the plan'")
        task = re.search(r"Close-With: agentmail done (\w+).*?(?:>|&gt;) Step (\d)", call.fresh, re.DOTALL)
        if task is None:
            return None
        if int(task[2]) == LIMITED and call.cli == limited:
            team.model.limits[limited] = Limit(int(time.time()) + 7200)
            return Shell("agentmail recipients")
        if int(task[2]) == KILLED and "Moved-From" not in call.fresh:
            os.kill(team.entry("web")["session"]["holders"][0][0], signal.SIGKILL)
            return "Never seen."
        return Mcp("done", {"id": task[1], "message": f"Result {task[2]}"})

    team.model.policy = policy
    team.say("lead", "hand out the work")
    eventually(lambda: len(team.ok(None, "pending", "--all", "--json").objects) == 8, "all are sent", 90)
    assert team.finish(team.start(None, "pending", "--wait", "--timeout", "85s")).code == 0
    ended = team.ok(None, "pending", "--all", "--json").objects
    assert [each["outcome"] for each in ended] == ["done"] * 8
    assert [number for number, each in enumerate(ended, 1) if each.get("moved")] == [LIMITED, KILLED]
    assert re.search(
        r"api has been stopped by its usage limit \(until 20\d\d-", team.hears("api has been stopped").fresh
    )
    assert str(team.worktrees["api"]) in team.hears("Moved-From: api").fresh
    assert "Result 7" in team.hears("Step 8 of the plan\n").fresh


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_holder_goes_on_with_its_task_once_its_limit_is_reset(real_team, cli):
    team = real_team
    team.set_up()
    start(team, cli, "api")

    def policy(call):
        if "Port the parser" in call.fresh and not team.model.limits:
            team.model.limits[cli] = Limit(int(time.time()) + 20)
            return Shell("agentmail recipients")
        task = re.search(r"usage limit has been reset.*?Task #(\w+)", call.fresh, re.DOTALL)
        return task and Mcp("done", {"id": task[1]})

    team.model.policy = policy
    team.send("boss", "api", "--task", "Port the parser")
    assert team.finish(team.start(None, "pending", "--wait", "--timeout", "85s")).code == 0
    news, answer = team.drain("boss")
    assert ("its usage limit (until 20" in news, answer) == (True, "Done.")


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini", "opencode", "qwen", "copilot", "pi", "kimi", "cline"])
def test_a_forgotten_task_wakes_its_holder_and_moves_with_its_last_words(real_team, cli):
    team = real_team
    team.set_up()
    (team.store / "config.toml").write_text('task_wait = "2s"')
    team.agent(cli, "api", cwd=team.worktrees["api"])
    team.model.policy = lambda call: "The lexer is next." if "Port the parser" in call.whole else None
    task = team.send("boss", "api", "--task", "Port the parser")
    assert task in team.hears("You are idle with open tasks").fresh
    team.rests("api")
    team.ok("boss", "assign", task, "script", "--create")
    moved = team.ok("script", "receive").out
    assert f"Work: {team.worktrees['api']} on the branch api" in moved
    assert "The lexer is next." in moved

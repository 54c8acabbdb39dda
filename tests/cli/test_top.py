"""The live `top`, driven by keys in a real tmux."""

import re

import pytest

from agentmail.system import processes
from tests.support.team import COMMAND, eventually, unix_only

pytestmark = unix_only


class Top:
    def __init__(self, team, columns=80, server="view", env=()):
        self.team = team
        opener = ["new-window"] if server == "main" else ["new-session", "-x", columns, "-y", 24]
        team.window("top", ["env", *env, *COMMAND, "top"], server=server, opener=opener)
        self.shows("AGENT")

    def rows(self):
        return self.team.on_pane("top", "capture-pane", "-p").splitlines()

    def shows(self, pattern):
        return eventually(lambda: re.search(pattern, "\n".join(self.rows())), f"top shows {pattern!r}")

    def press(self, *keys):
        self.team.on_pane("top", "send-keys", *keys)

    def quit(self):
        process = processes.describe(int(self.team.on_pane("top", "display", "-p", "#{pane_pid}")))
        self.press("q")
        eventually(lambda: not processes.is_running(process.pid, process.started))  # tmux may be slow to reap it


def test_the_person_reads_answers_writes_and_pauses(team):
    team.join("api", "web")
    question = team.send("web", "@user", "--task", "may I drop the table?")
    top = Top(team)
    top.shows("1 message.* for you")
    top.press("n")
    top.shows(r"(?s)\n> web .*── web ─.*FOR YOU\n> may I drop the table\?")
    top.press("a", "no, keep it: q w p é", "Enter")
    top.shows("Sent to web")
    (answer,) = team.ok("web", "receive", "--json").objects
    assert (answer["from"], answer["reply_to"], answer["payload"]) == ("@user", question, "no, keep it: q w p é")
    assert not team.unread("%40user")
    assert not team.ok(None, "pending", "--json").objects

    top.press("Up", "w", "never mind", "C-c", "t", "Enter")
    top.shows("error: no message provided")
    top.press("port it", "Enter")
    top.shows("Owes: #.* port it")
    assert team.drain("api") == ["port it"]
    top.press("m", "web", "Enter")
    top.shows("Moved 1 task")
    assert team.drain("web") == ["port it"]

    top.press("p")
    top.shows("PAUSED")
    top.press("p")
    top.shows("Resumed")
    team.send("api", "@user", "for your information")
    top.shows("FOR YOU")
    top.press("r")
    top.shows("Marked 1 message")
    assert not team.unread("%40user")
    top.quit()


def test_a_line_that_cannot_be_sent_stays_in_the_input(team):
    team.join("api")
    top = Top(team)
    top.press("w", "hello all")
    team.ok(None, "abort", "stop")
    top.press("Enter")
    top.shows("To @all: hello all\nerror: the team was aborted")
    team.ok(None, "abort", "--clear")
    top.press("Enter")
    top.shows("Sent to api")
    assert team.drain("api") == ["hello all"]
    top.quit()


@pytest.mark.parametrize("columns", [80, 200])
def test_fifty_agents_and_long_mail_scroll(team, columns):
    for number in range(50):
        (team.store / "mailboxes" / f"agent-{number:02}").mkdir(parents=True)
    team.send("lead", "agent-49", "\n".join(f"line {number}" for number in range(40)))
    top = Top(team, columns)
    top.press("End")
    top.shows(r"(?s)\n> agent-49 .*── agent-49 ─.*> line 39\n")
    assert ("BRANCH" in top.rows()[1]) == (columns == 200)
    top.press(*["PageUp"] * 6)
    top.shows("lead -> agent-49  unread\n> line 0\n")
    top.quit()


def test_g_goes_to_the_agents_pane(team):
    team.windows("first", "bob")
    team.join("bob")
    team.window("person", ["env", "-u", "TMUX", "tmux", "-S", team.root / "main.socket", "attach"], server="outer")
    eventually(lambda: team.tmux("list-clients"))
    top = Top(team, server="main")
    top.press("Down", "Down", "g")
    eventually(lambda: team.tmux("list-clients", "-F", "#{window_name}") == "bob")


def test_under_an_agent_cli_it_only_shows(team):
    team.join("api")
    top = Top(team, env=["CLAUDECODE=1"])
    top.press("w")
    top.shows("error: only the person can act as @user")

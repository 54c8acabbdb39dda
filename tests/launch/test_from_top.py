"""The keys of the live `top` that start and stop agents, and what it shows of one."""

import subprocess

import pytest

from tests.cli.test_top import Top
from tests.support.team import eventually


def test_the_person_spawns_watches_stops_and_restores(team, launcher):
    top = Top(team)
    top.press("s", "api", "Enter")
    top.shows(r"(?s)api +idle.*api is ready")
    team.on_pane("top", "rename-window", "watching")
    team.panes["api"] = {"id": team.entry("api")["pane"]["id"], "server": "view"}
    team.send("lead", "api", "--task", "port the parser")
    team.on_pane("api", "send-keys", "hello", "Enter", "ask", "Enter")
    top.press("Down")
    top.shows(
        "(?s)Blocked: a permission dialog for Bash: rm -rf build\nOwes: #.* port the parser\nSaid: The lexer is next"
    )
    top.shows("(?s)│ ❯ 1. Yes.*── its mail.*> port the parser")
    team.on_pane("top", "resize-window", "-x", 200)
    top.shows("\n│ [^│]*│ > port the parser")
    top.press("x", "now", "Enter")
    top.shows("api is stopped. Its tasks stay open")
    top.press("o")
    top.shows("has its conversation back")
    top.quit()


def test_after_g_one_key_leads_back_and_is_then_free_again(team, launcher):
    def shown():
        return team.tmux("display", "-p", "#{window_name}", server="view")

    top = Top(team)
    team.tmux("bind-key", "-n", "F12", "display", "mine", server="view")
    top.press("s", "api", "Enter")
    top.shows(r"(?s)api +idle.*api is ready")
    team.window("person", ["env", "-u", "TMUX", "tmux", "-S", team.root / "view.socket", "attach"], server="outer")
    eventually(lambda: team.tmux("list-clients", server="view"))
    top.press("Down", "g")
    eventually(lambda: shown() == "api" and "F9 leads back" in team.screen("person"))
    team.on_pane("person", "send-keys", "F9")
    eventually(lambda: shown() != "api")
    with pytest.raises(subprocess.CalledProcessError):
        team.tmux("list-keys", "-T", "root", "F9", server="view")

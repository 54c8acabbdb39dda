"""Spawning a real CLI in the scratch team's default tmux."""

import subprocess
import time

ASK_AT_A_START = {"codex": "2. Trust all and continue", "kimi": "Trust this folder?", "copilot": "Resume anyway"}


def tmux(*words):
    return subprocess.run(["tmux", *words], capture_output=True, text=True).stdout


def answer_dialogs(team, started):
    """Be the person. Codex asks about new hooks, Kimi Code about a new folder, and Copilot CLI about a kill."""
    assert started["state"] == "ready" or (started["state"] == "dialog" and started["cli"] in ASK_AT_A_START)
    pane = team.entry(started["name"])["pane"]["id"]
    while ASK_AT_A_START.get(started["cli"], "no dialog") in (shown := team.ok(None, "screen", started["name"]).out):
        tmux("send-keys", "-t", pane, "2" if started["cli"] == "codex" and "› 2." not in shown else "Enter")
        time.sleep(1)


def spawn(team, cli, name, *words):
    ran = team.call("boss", "spawn", name, "--json", "--cli", cli, *words)
    assert (ran.code, ran.err) == (0, "")
    answer_dialogs(team, ran.objects[0])

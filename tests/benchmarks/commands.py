"""Whole commands in a tmux pane: beside a bare Python, with a long history, and with a long backlog."""

import json
import sys
from functools import partial
from pathlib import Path

from agentmail.mailman.daemon import Mailman
from agentmail.store import location
from agentmail.store.settings import Settings
from agentmail.store.store import Store
from tests.benchmarks import plot
from tests.benchmarks.rig import Figure, batch_of, in_turn, ms, run, scratch_team, seconds
from tests.benchmarks.sessions import as_claude_apart
from tests.support.team import new_repository

BARE = [str(Path(sys.executable).resolve()), "-I", "-S", "-c", "pass"]
HISTORIES = (0, 1000, 10_000, 100_000)
ROUNDS, WAVE = 30, 1000
HOOKS = {"prompt": "UserPromptSubmit", "tool": "PostToolUse", "stop": "Stop"}


def repository(team, command, name, read=0, unread=0):
    repo = new_repository(team.root / name)
    do = partial(run, team, command, cwd=repo)
    for who in ("alice", "bob"):
        do(who, "status", "work")
    for wave in (min(WAVE, read - sent) for sent in range(0, read, WAVE)):
        do("alice", "send", "--batch", stdin=batch_of(wave))
        assert do("bob", "receive", "--all", "--json")[1].count(b"\n") == wave
    if unread:
        do("alice", "send", "--batch", stdin=batch_of(unread))
    return repo, do


def cases_in(team, command, history):
    """`log -n 20` needs 20 messages to print, so the emptiest store has those."""
    repo, do = repository(team, command, f"history-{history}", read=max(history, 20))
    old = json.loads(do("alice", "log", "-n", 20, "--json")[1].splitlines()[0])["id"]
    event = {"session_id": f"bench-{history}", "cwd": str(repo), "hook_event_name": "SessionStart"}
    env = as_claude_apart(repo)
    team.window(hooked := f"hooked-{history}")
    store = Store(location.of_folder(str(repo)), print)
    mailman = Mailman(store, Settings(wake="off"), lambda line: None)  # it holds the lock, so that the hook starts none
    do(hooked, "hook", "claude", stdin=json.dumps(event).encode(), env=env, expect=hooked.encode())

    def hook(name):
        return do(hooked, "hook", "claude", stdin=json.dumps(event | {"hook_event_name": name}).encode(), env=env)[0]

    def reply():
        took = do("bob", "reply", old, "hello", expect=b"sent")[0]
        do("alice", "receive", expect=b"hello")
        return took

    return mailman, {
        **{f"the {moment} hook with no mail": partial(hook, name) for moment, name in HOOKS.items()},
        "`status`": lambda: do("alice", "status", "work")[0],
        "`send`": lambda: do("alice", "send", "bob", "hello", expect=b"sent")[0],
        "`receive`": lambda: do("bob", "receive", expect=b"hello")[0],
        "`reply`": reply,
        "`show`": lambda: do("alice", "show", old, expect=b"hello")[0],
        "`log -n 20`": lambda: do("alice", "log", "-n", 20, expect=b"hello")[0],
        "a mailman check (from source)": lambda: seconds(lambda: [mailman._check("timer") for _ in range(20)]) / 20,
    }


def with_history(team, command, picture):
    stores = {history: cases_in(team, command, history) for history in HISTORIES}
    names = list(stores[0][1])
    cases = {(name, history): stores[history][1][name] for name in names for history in HISTORIES}
    took = in_turn({"bare": lambda: run(team, BARE, None)[0], **cases}, ROUNDS)
    for mailman, _ in stores.values():
        mailman.close()
    for name, most in zip(names, (3.5, 3.5, 3.5, 5, 5, 5), strict=False):
        ratio = took[name, 0] / took["bare"]
        measured = f"{ratio:.1f}x ({ms(took[name, 0])} against {ms(took['bare'])})"
        yield Figure(f"{name}, against a bare Python", f"{most:g}x", measured, ratio <= most)
    for name in names:
        ratio = took[name, HISTORIES[-1]] / took[name, 0]
        measured = f"{ratio:.2f}x ({ms(took[name, HISTORIES[-1]])})"
        yield Figure(f"{name} with 100,000 read, against none", "1.2x", measured, ratio <= 1.2)
    if picture:
        picture.write_text(plot.svg(HISTORIES, {name: [took[name, each] for each in HISTORIES] for name in names}))


def with_backlog(team, command):
    _, short = repository(team, command, "short")
    _, long = repository(team, command, "long", unread=9999)

    def one(do):
        do("alice", "send", "bob", "hello")
        return do("bob", "receive", expect=b"hello")[0]

    def drain(count):
        short("alice", "send", "--batch", stdin=batch_of(count))
        took, shown = short("bob", "receive", "--all", "--json")
        assert shown.count(b"\n") == count
        return took

    took = in_turn({"one": partial(one, short), "many": partial(one, long)}, ROUNDS)
    ratio = took["many"] / took["one"]
    yield Figure(
        "`receive` with 10,000 unread, against one", "1.5x", f"{ratio:.2f}x ({ms(took['many'])})", ratio <= 1.5
    )
    took = in_turn({count: partial(drain, count) for count in (1, 1000, 10_000)}, 3)
    few, many = ((took[count] - took[1]) / count for count in (1000, 10_000))
    measured = f"{many * 1e6:.0f} µs a message, against {few * 1e6:.0f} µs for 1,000"
    yield Figure("draining 10,000 with `--all`", "linear (within 1.25x)", measured, many <= 1.25 * few)


def measure(command, picture=None):
    with scratch_team() as team:
        team.windows("alice", "bob")
        yield from with_history(team, command, picture)
        yield from with_backlog(team, command)

"""What `agentmail run` adds: to the time from a key to its echo, and in memory. It reads Linux's /proc."""

import os
import subprocess
import time
from contextlib import ExitStack

import psutil

from agentmail import terminals
from agentmail.identity import panes
from agentmail.store import entries
from tests.benchmarks.rig import Figure, in_turn, ms, scratch_team, seconds
from tests.support.team import eventually

ECHO = ["sh", "-c", "stty raw -echo; printf ready; exec cat"]
KEYS = 2000
DRAWN = "\x1b[2;38;2;1;2;3ma line of output, 日本\x1b[m\r\n".encode() * 50


def start(team, command, stack):
    outer, inner = os.openpty()
    child = subprocess.Popen(command, cwd=team.repo, env=team.environment(None), preexec_fn=lambda: os.login_tty(inner))
    stack.callback(child.wait)
    stack.callback(os.close, outer)
    os.close(inner)
    shown = b""
    while not shown.endswith(b"ready"):
        shown += os.read(outer, 1000)
    return child, outer


def echo(terminal, data):
    os.write(terminal, data)
    left = len(data)
    while left:
        left -= len(os.read(terminal, left))


def measure(command):
    with scratch_team() as team, ExitStack() as stack:
        _, bare = start(team, ECHO, stack)
        wrapper, wrapped = start(team, [*command, "run", "--name", "bob", "--", *ECHO], stack)
        time.sleep(2)  # its mailman is starting
        cases = {each: lambda each=each: seconds(lambda: echo(each, b"k")) for each in (bare, wrapped)}
        took = in_turn(cases, KEYS)
        added = took[wrapped] - took[bare]
        yield Figure("`run`: time added from a key to its echo", "1 ms", ms(added), added < 0.001)

        store = team.open_store()
        pane = panes.recorded(store, entries.load(store)["bob"])
        for _ in range(200):
            for _ in range(25):
                echo(wrapped, DRAWN)
            terminals.connect(pane.server).look(pane)
        mailman = psutil.Process(team.ok(None, "mailman", "--stop", "--json").objects[0]["pid"])
        eventually(lambda: mailman.status() == "zombie")  # until then it takes a share of the wrapper's pages
        own = [each for each in psutil.Process(wrapper.pid).children() if each != mailman]
        size = sum(each.memory_full_info().pss for each in [psutil.Process(wrapper.pid), *own]) / 2**20
        yield Figure("its three processes after 10 MB of output: memory (PSS)", "30 MiB", f"{size:.1f} MiB", size < 30)

"""A stand-in for an agent's prompt: prompt.py JOURNAL [swallow=N] [echo=0].

It takes raw keys with bracketed paste on, and writes what it gets to the journal. SIGUSR1 toggles a dialog.
"""

import json
import os
import re
import signal
import sys
import time
import tty

options = {key: int(value) for key, value in (word.split("=") for word in sys.argv[2:])}
state = {"draft": "", "dialog": False, "swallow": options.get("swallow", 0)}


def note(kind, text):
    with open(sys.argv[1], "a", encoding="utf-8") as journal:
        journal.write(json.dumps({"kind": kind, "text": text, "at": time.time()}) + "\n")


def draw():
    shown = state["draft"] if options.get("echo", 1) else ""
    picture = "Run `rm -rf build`?\r\n› 1. Yes\r\n  2. No" if state["dialog"] else f"agent> {shown}"
    os.write(1, f"\x1b[H\x1b[J{picture}".encode())


def toggle(*_):
    state["dialog"] = not state["dialog"]
    draw()


def press(key):
    if key == "\x15":
        state["draft"] = ""
    elif key != "\r":
        state["draft"] += key
    elif state["swallow"]:
        state["swallow"] -= 1
    else:
        note("line", state["draft"])
        state["draft"] = ""


tty.setraw(0)
signal.signal(signal.SIGUSR1, toggle)
os.write(1, b"\x1b[?2004h")
draw()
note("pid", str(os.getpid()))
while keys := os.read(0, 4096).decode():
    note("keys", keys)
    for key in "" if state["dialog"] else re.sub(r"\x1b\[20[01]~", "", keys):
        press(key)
    draw()

"""Time dist/agentmail's start-up beside a bare Python: [ROUNDS]. Fails if a command takes over 5 times as long."""

import sys

import timing
from workshop import BINARY, WINDOWS, need

from steps import binary

LIMIT = 5.0


def run(arguments: list[str]) -> None:
    if not BINARY.exists():
        binary.run([])
    if not WINDOWS:
        need(tmux="tmux")
    slowest = 0.0
    for in_tmux in (False,) if WINDOWS else (False, True):
        print("in a tmux pane" if in_tmux else "with AGENTMAIL_NAME")
        with timing.every_turn(BINARY, in_tmux=in_tmux) as cases:
            medians = timing.side_by_side(cases, int(arguments[0]) if arguments else 60)
        for name, seconds in medians.items():
            slowest = max(slowest, ratio := seconds / medians[timing.BASELINE])
            print(f"  {name:<32}{seconds * 1000:6.1f} ms {ratio:5.1f}x")
    if slowest > LIMIT:
        sys.exit(f"error: the slowest command takes {slowest:.1f} times a bare Python, and the limit is {LIMIT:g}")

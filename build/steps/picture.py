"""Make the README's picture of `top` anew, from the running program."""

from workshop import BINARY, call, need, offline, python

from steps import agents, binary


def run(arguments: list[str]) -> None:
    need(tmux="tmux")
    binary.refresh()
    call(*offline(), python(), "-m", "tests.benchmarks.picture", BINARY, env=agents.installed("pinned"))

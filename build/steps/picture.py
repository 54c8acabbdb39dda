"""Make the README's picture of `top` anew, from the running program."""

from workshop import call, need, python


def run(arguments: list[str]) -> None:
    need(tmux="tmux")
    call(python(), "-m", "tests.benchmarks.picture")

"""Freeze the binary and print the benchmark table (Linux): [--write] or [PART...]. --write updates the docs."""

from workshop import BINARY, call, need, python

from steps import binary


def run(arguments: list[str]) -> None:
    need(tmux="tmux", **{"nats-server": "nats-server"})
    binary.run([])
    call(python(), "-m", "tests.benchmarks", BINARY, *arguments)

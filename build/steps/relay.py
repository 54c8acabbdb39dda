"""Run the relay's long tests: 10,000 messages under kills, a cluster, and the binary. Arguments go to pytest."""

from workshop import call, need, python

from steps import binary


def run(arguments: list[str]) -> None:
    need(tmux="tmux", **{"nats-server": "nats-server"})
    binary.refresh()
    call(python(), "-m", "pytest", "-q", "--durations=3", "tests/relay/endurance.py", *arguments)

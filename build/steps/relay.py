"""Run the relay's long tests: 10,000 messages under kills, a cluster, and the binary. Arguments go to pytest."""

import shutil

from workshop import call, need, python

from steps import binary


def run(arguments: list[str]) -> None:
    need(tmux="tmux")
    if not shutil.which("nats-server", path="/usr/sbin"):  # Debian's place for it, off a user's PATH
        need(**{"nats-server": "nats-server"})
    binary.run([])
    call(python(), "-m", "pytest", "-q", "--durations=3", "tests/relay/endurance.py", *arguments)

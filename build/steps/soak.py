"""Run the long forms of the reliability tests (Linux). Arguments go to pytest."""

from workshop import call, need, python


def run(arguments: list[str]) -> None:
    need(tmux="tmux", strace="strace")
    call(python(), "-m", "pytest", "-q", "-n", "2", "-rP", "tests/reliability/soak.py", *arguments)

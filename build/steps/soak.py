"""Run the long forms of the reliability tests (Linux). Arguments go to pytest."""

from workshop import BINARY, call, need, python

from steps import binary

SOAK = "tests/reliability/soak.py"


def run(arguments: list[str]) -> None:
    need(tmux="tmux", strace="strace")
    binary.run([])
    call(
        python(), "-m", "pytest", "-q", "-n", "2", "-rP", f"--binary={BINARY}", "tests/reliability/soak.py", *arguments
    )

"""A check of under a minute: ruff, and the tests of mail, tasks, hooks, wakes and the docs."""

from workshop import call, python

from steps import test

TESTS = ("tests/mail", "tests/tasks", "tests/wake", "tests/clis/test_contract.py", "tests/session/test_hooks.py")


def run(arguments: list[str]) -> None:
    call(python(), "-m", "ruff", "check", ".")
    call(python(), "-m", "ruff", "format", "--check", ".")
    test.run(["-q", "-n", "2", *TESTS, "tests/test_docs.py"])

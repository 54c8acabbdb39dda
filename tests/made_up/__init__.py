"""A CLI and a terminal that do not exist, each added as a real one would be: a file, and a line in a list."""

from agentmail import clis, terminals


def add(setitem=dict.__setitem__):
    setitem(clis.MODULES, "parrot", "tests.made_up.parrot")
    setitem(terminals.BACKENDS, "slate", "tests.made_up.slate")

import pytest

from tests.guard.agents import Agent
from tests.support.editors import LINES


@pytest.fixture
def project(team, no_mailman_starts):
    """A repository with three files committed."""
    for name in ("cart.py", "tax.py", "sub/api.py"):
        (team.repo / name).write_text("".join(LINES))
    (team.repo / ".gitignore").write_text("*.env\n")
    team.git("add", ".")
    team.git("commit", "-qm", "Begin")
    return team.repo


@pytest.fixture
def alice(team, project):
    return Agent(team, "alice")


@pytest.fixture
def bob(team, project):
    return Agent(team, "bob")


@pytest.fixture
def carol(team, project):
    """An agent in a worktree of her own."""
    team.git("worktree", "add", "-q", team.root / "carol")
    return Agent(team, "carol", team.root / "carol")

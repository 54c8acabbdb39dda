"""What a session pays for agentmail in a repository that has no store."""

import json

import pytest

from tests.real_agents.clis import CLIS

pytestmark = pytest.mark.timeout(300)

FOR_ANY_SERVER = {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"}
"""Codex offers these tools of its own once it has any MCP server, whatever that server lists."""


def first_request(team, cli, folder):
    team.model.bodies.clear()
    run = team.start(None, *CLIS[cli].one_off.split(), "just this", command=[cli], cwd=folder)
    assert team.finish(run).code == 0
    return next(body for body in team.model.bodies if body.get("tools"))


def size(request):
    return len(json.dumps(request, separators=(",", ":"), ensure_ascii=False).encode())


def added_bytes(real_team, cli):
    """Return what `setup` adds to a request where there is no store, and how much of that is ours."""
    real_team.git("init", "-q", elsewhere := real_team.root / "elsewhere")
    first_request(real_team, cli, elsewhere)  # the very first run also makes the CLI's own files
    before = first_request(real_team, cli, elsewhere)
    real_team.set_up()
    after = first_request(real_team, cli, elsewhere)
    ours = after | {"tools": [tool for tool in after["tools"] if tool.get("name") not in FOR_ANY_SERVER]}
    assert not (elsewhere / ".agentmail").exists()
    return size(after) - size(before), size(ours) - size(before)


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_where_there_is_no_store_a_request_gets_at_most_500_bytes_of_ours(real_team, cli):
    assert added_bytes(real_team, cli)[1] <= 500
    assert "mcp__agentmail" in json.dumps(first_request(real_team, cli, real_team.repo))

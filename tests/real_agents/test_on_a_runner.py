"""The CLIs under the variables that a GitHub runner sets."""

import pytest


@pytest.mark.timeout(300)
def test_gemini_keeps_its_name_and_its_pane(real_team):
    real_team.set_up()
    real_team.agent("gemini", "bob", named=False, before="GITHUB_SHA=0123abc AGENTMAIL_NAME=bob ")
    real_team.send("boss", "bob", "plum-1")
    assert real_team.hears("plum-1").cli == "gemini"

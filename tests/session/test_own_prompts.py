"""A turn that Claude Code starts by itself is not the person's, so a pause stops it. The texts are recorded."""

import json

import pytest

from tests.support.hooked import Hooked
from tests.support.team import unix_only

pytestmark = [unix_only, pytest.mark.usefixtures("no_mailman_starts")]

PROMPT = 'check the "build" à'
CALL = {"type": "tool_use", "id": "toolu_2", "name": "CronCreate", "input": {"cron": "* * * * *", "prompt": PROMPT}}
FROM_ANOTHER = (
    '<cross-session-message from="uds:/s" from-name="lead" from-mode="prompting">\ngo\n</cross-session-message>'
)


@pytest.mark.parametrize(
    ("prompt", "earlier", "is_stopped"),
    [
        (FROM_ANOTHER, {}, True),
        ("Your claude.ai usage limit has reset. Continue the task you were working on", {}, True),
        (PROMPT, {"type": "assistant", "message": {"content": [CALL]}}, True),
        (PROMPT, {"type": "system", "subtype": "scheduled_task_fire", "prompt": PROMPT}, True),
        (PROMPT, {"type": "assistant", "message": {"content": [CALL | {"name": "Agent"}]}}, False),
        ("show me the diff", {"type": "assistant", "message": {"content": [CALL]}}, False),
    ],
)
def test_only_the_persons_turn_runs_through_a_pause(team, monkeypatch, prompt, earlier, is_stopped):
    bob = Hooked(team, None, monkeypatch, "claude")
    (path := team.root / "transcript").write_text(
        json.dumps(earlier, separators=(",", ":"), ensure_ascii=False), "utf-8"
    )
    team.ok(None, "pause")
    bob.hook("prompt", prompt=prompt, transcript_path=str(path))
    assert (bob.hook("tool").get("continue") is False) == is_stopped

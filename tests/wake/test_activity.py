"""What an agent is doing, from its signs and from its screen."""

import pytest

from agentmail import clis
from agentmail.wake import activity
from agentmail.wake.activity import Activity, Signs

IDLE, BUSY, DIALOG = Activity("idle"), Activity("busy"), Activity("blocked", 280, "a permission dialog")
RULE = "─" * 40


@pytest.mark.parametrize(
    ("signs", "state"),
    [
        (Signs(BUSY, stall=DIALOG), "blocked"),
        (Signs(BUSY, stall=DIALOG, screen=BUSY), "busy"),  # approved, and the tool still runs
        (Signs(BUSY, stall=DIALOG, screen=IDLE), "idle"),  # refused with Esc, which runs no hook
        (Signs(BUSY, screen=Activity("failed")), "failed"),
        (Signs(BUSY, screen=IDLE), "busy"),
        (Signs(Activity(), screen=IDLE), "idle"),
        (Signs(BUSY, asks=Activity("waiting")), "waiting"),
        (Signs(BUSY, halt=Activity("paused")), "busy"),
        (Signs(IDLE, halt=Activity("paused")), "paused"),
        (Signs(BUSY, gone=Activity("gone"), stall=DIALOG), "gone"),
    ],
)
def test_the_signs_give_one_state(signs, state):
    assert activity.conclude(signs).state == state


@pytest.mark.parametrize(
    ("api", "said"),
    [
        (DIALOG, "lead waits for api, which has been at a permission dialog for 12 min"),
        (Activity("gone"), "lead waits for api, which has gone"),
        (Activity("waiting", waits_for="lead"), f"lead waits for api, which waits for lead, {activity.DEADLOCK}"),
        (BUSY, ""),
    ],
)
def test_a_stall_names_its_cause(api, said):
    team = {"lead": Activity("waiting", waits_for="api"), "api": api}
    assert activity.stall("lead", team, 1000, "@user") == said


@pytest.mark.parametrize(
    ("cli", "row", "failure"),
    [
        ("claude", "✻ 429 Refused by the mock. · retrying in 1s · attempt 3/10", "an API error (429)"),
        ("claude", "● I saw: 429 · retrying in 1s · attempt 3/10", ""),
        ("codex", "■ exceeded retry limit, last status: 429 Too Many Requests", "an API error (429)"),
        ("codex", "■ Conversation interrupted - tell the model what to do differently.", ""),
        ("gemini", " Cooling down... Retrying in 2s (Attempt 2/10) (esc to cancel, 3s)", "an API error or a limit"),
        ("gemini", " Thinking... (esc to cancel, 3s)", ""),
    ],
)
def test_an_api_error_that_runs_no_hook_is_read_from_the_screen(cli, row, failure):
    assert clis.named(cli).find_failure(["earlier", row, "", RULE, "> ", RULE, "  footer"]) == failure

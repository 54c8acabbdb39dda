"""The commands, outputs and exit codes recorded from the Go program. Cases marked `differs` correct its faults."""

import json
import re

from tests.support.team import FIXTURES


def expression(template):
    wildcards = {"<ID>": "[0-9A-Za-z]{8}", "<N>": "[0-9]+", "<ANY>": "(?s:.*)"}
    return "".join(wildcards.get(part) or re.escape(part) for part in re.split("(<ID>|<N>|<ANY>)", template))


def test_the_whole_transcript_holds(team):
    team.windows("alice", "bob", "code review", "secret")
    (team.root / "nogit").mkdir()
    preparations = {
        "ignore secret": lambda: (team.repo / ".agentmailignore").write_text("secret\n"),
        "close code review": lambda: team.on_pane("code review", "kill-pane"),
    }
    for case in json.loads((FIXTURES / "go-transcript.json").read_bytes()):
        if "before" in case:
            preparations[case["before"]]()
        ran = team.run(case["window"], *case["argv"], stdin=(case["stdin"] or "").encode(), cwd=team.root / case["cwd"])
        assert ran.code == case["exit"], (case["name"], ran)
        assert re.fullmatch(expression(case["stdout"]), ran.out), (case["name"], ran)
        assert re.match(expression(case["stderr"]), ran.err), (case["name"], ran)

"""One run of each command that writes, with what must be true however it was cut short."""

import json
from collections.abc import Callable
from typing import NamedTuple

from agentmail.store import archive


class Scenario(NamedTuple):
    who: str
    prepare: Callable
    """Fills the store, and returns the command's arguments."""
    check: Callable
    """Gets the team and what the command printed and exited with."""


def _old_mail(team):
    team.ok("bob", "status", "work")
    team.ok("carol", "status", "offline")
    team.send("alice", "bob", "read")
    team.drain("bob")
    return team.send("alice", "bob", "old")


def _then(*argv):
    return lambda team: _old_mail(team) and list(argv)


def _archived(team):
    return [archive.read(path)["payload"] for path in archive.newest_first(team.open_store())]


def _sent(team, ran):
    left = team.drain("bob")
    assert left == ["old", "new"] or (left == ["old"] and "sent" not in ran.out and ran.code != 0)


def _sent_first(team, ran):
    left = team.drain("bob")
    assert left == ["new"] or (left == [] and "sent" not in ran.out and ran.code != 0)
    assert (team.store / ".gitignore").read_text() == "*\n"


_KEYED = ["send", "bob,carol", "new", "--key", "k"]


def _sent_once(team, ran):
    assert team.ok("alice", *_KEYED).out.startswith(ran.out)
    assert (team.drain("bob"), team.drain("carol")) == (["old", "new"], ["new"])


def _received(team, ran):
    shown, left = [each["payload"] for each in ran.objects], team.drain("bob")
    assert (shown, left) in (([], ["old"]), (["old"], [])) or (shown == left == ["old"] and ran.code != 0)
    assert ran.code != 0 or shown or ran.err, "mail was passed over in silence"
    assert _archived(team) == ["old", "read"]


def _recalled(team, ran):
    left = team.drain("bob")
    assert left == [] or (left == ["old"] and "recalled" not in ran.out and ran.code != 0)
    assert _archived(team) == ["old", "read"]


def _status_set(team, ran):
    assert team.entry("bob")["status"] in (("ready",) if ran.code == 0 else ("ready", "work"))
    assert team.entry("carol")["status"] == "offline"
    assert team.drain("bob") == ["old"]


def _cleaned(team, ran):
    team.ok(None, "cleanup", "--delivered-hours", 0)
    assert _archived(team) == []
    assert team.drain("bob") == ["old"]


def _go_store(team):
    lines = [{"id": f"AAAAAAA{n}", "from": "al", "to": "bob", "message": str(n), "read_flag": n == 0} for n in range(3)]
    team.join("alice")
    (team.store / "mailboxes" / "bob.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return ["recipients"]


def _imported(team, ran):
    assert team.drain("bob") == ["1", "2"]
    assert _archived(team) == ["2", "1", "0"]
    assert [len(copy.read_text().splitlines()) for copy in (team.store / "imported" / "bob").iterdir()] == [3]


SCENARIOS = {
    "send": Scenario("alice", _then("send", "bob", "new"), _sent),
    "first send": Scenario("alice", lambda team: ["send", "--create", "bob", "new"], _sent_first),
    "keyed broadcast": Scenario("alice", _then(*_KEYED), _sent_once),
    "receive": Scenario("bob", _then("receive", "--json"), _received),
    "recall": Scenario("alice", lambda team: ["recall", _old_mail(team)], _recalled),
    "status": Scenario("bob", _then("status", "ready"), _status_set),
    "cleanup": Scenario("alice", _then("cleanup", "--stale-hours", "0", "--delivered-hours", "0"), _cleaned),
    "Go import": Scenario("alice", _go_store, _imported),
}


def judge(team, scenario, ran, *, killed):
    """A failure is one clear line, the store opens, and the scenario's own rule holds."""
    if not killed:
        errors = [line for line in ran.err.splitlines() if not line.startswith(("warning: ", "note: "))]
        assert len(errors) == (ran.code != 0), ran
        assert "a fault in agentmail" not in ran.err, ran
        assert ran.code in (0, 1), ran
        assert all(line.startswith("error: ") for line in errors), ran
    scenario.check(team, ran)
    team.send("alice", "dave", "still works")
    assert team.drain("dave") == ["still works"]

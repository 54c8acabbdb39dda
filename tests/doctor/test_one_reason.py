"""`send`, `top` and `doctor` read one snapshot of the team, and so agree on why mail waits."""

from tests.support.team import unix_only

pytestmark = unix_only


def in_top(team, name):
    (row,) = [each for each in team.ok(None, "top", "--json").objects if each["name"] == name]
    return row


def in_doctor(team, name):
    findings = team.run(None, "doctor", "--json").objects
    (text,) = [each["text"] for each in findings if each["topic"] == "mail" and each["text"].startswith(f"{name}:")]
    return text.partition("; ")[2]


def test_all_three_blame_the_closed_pane_and_not_the_missing_mailman(team):
    team.windows("alice", "bob")
    team.ok("bob", "status", "ready")
    team.on_pane("bob", "kill-pane")
    note = team.ok("alice", "send", "bob", "hi").err
    assert note == "note: the mail will wait: bob cannot be woken: no pane has that name\n"
    assert in_top(team, "bob")["held"] == in_doctor(team, "bob") == "it cannot be woken: no pane has that name"


def test_all_three_blame_the_missing_mailman_while_the_pane_is_open(team):
    team.windows("alice", "bob")
    team.ok("bob", "status", "ready")
    assert "no mailman runs to wake bob" in team.ok("alice", "send", "bob", "hi").err
    assert in_top(team, "bob")["held"] == in_doctor(team, "bob")
    assert in_doctor(team, "bob").startswith("no mailman runs to wake it")


def test_the_news_of_a_pin_puts_no_note_into_an_idle_agents_row(team):
    team.windows("alice", "bob")
    team.ok("bob", "status", "ready")
    team.ok("alice", "pin", "money is integer cents")
    row = in_top(team, "bob")
    assert (row["state"], row["unread"], row["held"]) == ("idle", 1, None)
    assert in_doctor(team, "bob") == "it is quiet, and so wakes nobody"


def test_doctor_names_the_one_cause_for_which_mail_wakes_nobody(team):
    team.windows("alice")
    team.join("alice")
    team.drop("late", "too late", expires_at="2020-01-01T00:00:00Z")
    (team.store / "mailboxes" / "early").mkdir()
    (team.store / "mailboxes" / "early" / "1700000000000-1.json").write_text('{"payload": "half')
    assert in_doctor(team, "late") == "it has expired"
    assert in_doctor(team, "early") == "it is still being written"

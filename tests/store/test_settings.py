import pytest

from agentmail import durations
from agentmail.errors import AgentmailError
from agentmail.store import settings


def test_the_defaults(store):
    assert settings.load(store)._asdict() == {
        "debounce": 0.5,
        "poll_interval": 10,
        "safety_interval": 60,
        "remind_interval": 60,
        "remind_limit": None,
        "watch": "auto",
        "wake": "auto",
        "max_hops": 100,
        "guard": "on",
        "busy_wait": 120,
        "task_wait": 120,
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_variable_wins_over_the_file(team, store, monkeypatch, encoding):
    written = '# mine\r\ndebounce = 0\r\n\r\nRemind-Interval = "5m"\r\nwake = "Notice"\r\nremind_limit = 3\r\n'
    (team.store / "config.toml").write_bytes(written.encode(encoding))
    monkeypatch.setenv("AGENTMAIL_REMIND_LIMIT", "none")
    loaded = settings.load(store)
    assert (loaded.debounce, loaded.remind_interval, loaded.wake, loaded.remind_limit) == (0, 300, "notice", None)


@pytest.mark.parametrize(
    ("key", "value"),
    [("debounce", "-1"), ("debounce", "nan"), ("poll_interval", "0"), ("remind_limit", "1.5"), ("wake", "loud")],
)
def test_a_bad_value_is_named(team, store, key, value):
    team.run("a", "mailman", env={f"AGENTMAIL_{key.upper()}": value}).refused(f"AGENTMAIL_{key.upper()}", value)
    (team.store / "config.toml").write_text(f'{key} = "{value}"')
    team.run("a", "mailman").refused(key, value, "config.toml")


@pytest.mark.parametrize(("written", "words"), [("wake = off", "line 1"), ('command = "rm"', "not a setting")])
def test_a_bad_file_is_named_and_stops_no_mail(team, store, written, words):
    (team.store / "config.toml").write_text(written)
    team.run("a", "mailman").refused("config.toml", words)
    team.send("alice", "bob", "hi")
    assert team.drain("bob") == ["hi"]


@pytest.mark.parametrize(("written", "seconds"), [("90", 90), ("90s", 90), ("5m", 300), ("2H", 7200), (".5", 0.5)])
def test_durations(written, seconds):
    assert durations.seconds(written, "x") == seconds


@pytest.mark.parametrize("written", ["", "soon", "-1", "inf", "1e3", "5 minutes", "9" * 400])
def test_what_is_no_duration(written):
    with pytest.raises(AgentmailError, match=r"--timeout: .* is not a duration"):
        durations.seconds(written, "--timeout")


@pytest.mark.parametrize(
    "rest",
    ['remind_intervall = "5m"', "debounce = soon", 'debounce = "soon"', "[unfinished", "watch = \udcff"],
)
def test_a_bad_setting_spoils_no_other(team, store, rest):
    written = f'wake = "off"\nguard = "on"\nmax_hops = 7\n{rest}\n'
    (team.store / "config.toml").write_bytes(written.encode(errors="surrogateescape"))
    chosen = settings.usable(store)
    assert (chosen.wake, chosen.max_hops, settings.guard(store)) == ("off", 7, "on")
    assert "config.toml" in team.warnings[0]


def test_a_bad_value_leaves_the_guard_on_and_lets_no_key_be_typed(team, store, monkeypatch):
    monkeypatch.setenv("AGENTMAIL_GUARD", "yes")
    monkeypatch.setenv("AGENTMAIL_WAKE", "of")
    assert (settings.guard(store), settings.usable(store).wake) == ("on", "notice")


def test_the_stores_own_file_wins_over_the_shared_one_beside_it(team, store):
    (team.repo / ".agentmail.toml").write_text('guard = "warn"\nmax_hops = 7\n')
    (team.store / "config.toml").write_text("max_hops = 9\n")
    assert (settings.guard(store), settings.load(store).max_hops) == ("warn", 9)

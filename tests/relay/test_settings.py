"""Where the relay's settings come from, and that nothing is paid without them."""

import json
import shutil

import pytest

from agentmail.errors import AgentmailError
from agentmail.relay import diagnosis
from agentmail.remote import relay_settings
from agentmail.store import location
from agentmail.store.store import Store
from tests.support.team import eventually

FILE = 'relay = "nats://one.invalid"\nrelay_token = "s3cret"\nrelay-ca = "ca.pem"\nHost = "Build.7"\n'


@pytest.fixture
def config(team):
    (path := team.home / ".config" / "agentmail" / "config.toml").parent.mkdir(parents=True)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_users_file_is_read_and_the_team_is_named_after_the_project(store, config, encoding):
    config.write_bytes(FILE.replace("\n", "\r\n").encode(encoding))
    found = relay_settings.load(store)
    assert (found.shown, found.team, found.host) == ("nats://one.invalid:4222", "repo", "build.7")
    assert (found.token, found.ca) == ("s3cret", str(config.with_name("ca.pem")))
    assert "s3cret" not in repr(found)


def test_the_environment_wins_and_another_server_never_gets_the_files_login(store, config, monkeypatch):
    config.write_text(FILE)
    monkeypatch.setenv("AGENTMAIL_RELAY", "two.invalid:1, tls://[::1]")
    found = relay_settings.load(store)
    assert (found.shown, found.token, found.host) == ("nats://two.invalid:1,tls://[::1]:4222", None, "build.7")
    monkeypatch.setenv("AGENTMAIL_RELAY", "off")
    assert relay_settings.load(store) is None


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("relay_token = s3cret", "not valid TOML (at line 1"),
        ('relay = "http://s3cret@x"', "not a server's address"),
        ('relay = ["nats://u:s3cret@x:port"]', "not a server's address"),
        ('relay = "nats://s3cret/more@x"', "not a server's address"),
        ('relay = "x"\nteam = "a b"', "cannot name a team"),
        ('relay = "x"\nteam = "shop."', "cannot name a team"),
        ('relay = "x"\nhost = "*"', "cannot name a host"),
        ('relay = "x"\nrelay_replicas = 9', "from 1 to 5"),
        ('[relay]\ntoken = "s3cret"', "must be text"),
        ('token = "s3cret"', "not a setting"),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(team, store, config, written, words):
    config.write_text(written)
    with pytest.raises(AgentmailError) as raised:
        relay_settings.load(store)
    assert words in str(raised.value)
    assert "s3cret" not in str(raised.value)
    assert [(each.ok, each.text) for each in diagnosis.findings(store)] == [(False, str(raised.value))]
    team.send("alice", "bob", "local mail needs no relay")


def test_a_repository_cannot_set_a_relay(team, store, monkeypatch):
    (planted := team.repo / "agentmail" / "config.toml").parent.mkdir()
    planted.write_text(FILE)
    (team.store / "config.toml").write_text(FILE)
    monkeypatch.setenv("XDG_CONFIG_HOME", ".")
    assert relay_settings.load(store) is None
    assert diagnosis.findings(store) == []
    team.finish(team.start(None, "mailman")).refused("'relay' is not a setting")


OBSERVE = """
import atexit, json, sys
used = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and used.append(event))
loaded = lambda: [name for name in sys.modules if name.startswith(("nats", "agentmail.relay"))]
atexit.register(lambda: print(json.dumps(used + loaded()), file=sys.stderr))
from agentmail.cli.main import main
main()
"""


def test_with_no_relay_nothing_opens_a_socket_or_loads_the_client(team):
    team.join("alice", "bob")
    mailman = team.python(None, OBSERVE, "mailman")
    eventually(lambda: (team.store / "mailman.holds").exists())
    commands = (["send", "@all", "hi"], ["recipients"], ["top"], ["mailman", "--stop"])
    for ran in [*(team.finish(team.python("alice", OBSERVE, *words)) for words in commands), team.finish(mailman)]:
        assert (ran.code, json.loads(ran.err)) == (0, [])
    assert not (team.store / "relay").exists()


def test_two_clones_of_one_name_get_different_host_names_and_keep_them(team, monkeypatch):
    monkeypatch.setenv("AGENTMAIL_RELAY", "nats://127.0.0.1:1")
    clones = [
        Store(location.named_store(str(team.root / each), location.Location("", ("app",))), print) for each in "ab"
    ]
    hosts = []
    for clone in clones:
        clone.make()
        settings = relay_settings.load(clone)
        relay_settings.keep_host(clone, settings)
        hosts.append(settings.host)
    assert hosts[1].startswith(f"{hosts[0]}-")
    assert [relay_settings.load(clone).host for clone in clones] == hosts
    shutil.rmtree(clones[0].root)
    assert relay_settings.load(clones[1]).host == hosts[1]


def test_a_store_keeps_its_first_host_name_when_the_machine_gets_another(store, monkeypatch):
    monkeypatch.setenv("AGENTMAIL_RELAY", "nats://one.invalid")
    monkeypatch.setattr("socket.gethostname", lambda: "Laptop.local")
    relay_settings.keep_host(store, relay_settings.load(store))
    monkeypatch.setattr("socket.gethostname", lambda: "dhcp-7.office")
    assert relay_settings.load(store).host == "laptop"
    monkeypatch.setenv("AGENTMAIL_HOST", "desk")
    assert relay_settings.load(store).host == "desk"

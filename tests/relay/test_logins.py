"""Tokens, passwords, credentials files and TLS, against real servers that demand them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.nkeys import USER, Key, with_operator
from tests.support.team import require

SECRET = "s3cret-Zq9"


def probe(host):
    """What `doctor` says of the server, with no mailman running."""
    return host.findings(host.settings)[0]


def crosses(network, first, second):
    a, b = network.host("a", "alice", **first).start().connected(), network.host("b", "bob", **second).start()
    a.send("alice", "bob@b", "through", "--create")
    assert b.next("bob")["payload"] == "through"
    return a, b


def test_a_token_lets_in_and_reaches_no_log_store_or_process_list(network, team):
    url = network.server(f'authorization {{ token: "{SECRET}" }}').url
    wrong = network.host("c", relay=url.replace("//", f"//not-{SECRET}@"))
    assert "refused the login" in probe(wrong).text
    assert "AGENTMAIL_RELAY_TOKEN" in probe(wrong).remedy
    assert "refused the login" in probe(network.host("d")).text
    assert probe(network.host("e", relay_token=SECRET)).ok
    wrong.start().fault("refused the login")
    a, b = crosses(network, {"relay_token": SECRET}, {"relay": url.replace("//", f"//{SECRET}@")})
    for host in (a, b, wrong):
        said = [host.log, host.ok(None, "mailman", "--status", "--json").out, str(host.findings(host.settings))]
        if sys.platform == "linux":
            said.append(Path(f"/proc/{host.mailman.pid}/cmdline").read_text())
        assert host.stop().code == 0
        assert SECRET not in str([said, team.snapshot(host.folder)])


def test_a_password_works_with_just_the_permissions_that_the_docs_list(network):
    page = (Path(__file__).parents[2] / "docs" / "reference" / "relay.md").read_text("utf-8")
    permissions = page.partition("```conf\n")[2].partition("```")[0].replace("TEAM", "real_team")
    url = network.server(f'authorization {{ users: [{{ user: u, password: "p@ss", {permissions} }}] }}').url
    login = {"relay": url.replace("//", "//u:p%40ss@")}
    crosses(network, login, login)
    network.host("a", team="other", **login).start().fault("forbids this login")


def test_a_credentials_file_lets_in_and_a_bad_one_is_named(network, team):
    written = with_operator(network)
    variants = {
        "unix": written,
        "windows": written.replace("\n", "\r\n"),
        "empty": "",
        "damaged": written.replace("\nSU", "\nXX"),
        "stranger": written.replace(written.split()[-5], Key(USER).seed),
    }
    for name, content in variants.items():
        (team.home / name).write_bytes(content.encode())
    crosses(network, {"relay_creds": team.home / "unix"}, {"relay_creds": "~/windows"})
    expected = {"empty": "no NATS USER JWT", "damaged": "seed is damaged", "stranger": "refused", "absent": "No such"}
    for name, words in expected.items():
        assert words in probe(network.host("c", relay_creds=team.home / name)).text


@pytest.fixture
def certificate(team):
    """It is its own authority, and serves both the server and its clients."""
    require("openssl")
    cert, key = team.home / "cert.pem", team.home / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    return cert, key


def test_tls_checks_the_server_and_shows_a_client_certificate(network, certificate):
    cert, key = certificate
    plain = network.server().url
    assert "it offers none" in probe(network.host("c", relay=plain.replace("nats:", "tls:"))).text
    files = {"cert_file": cert, "key_file": key, "ca_file": cert}
    listed = "".join(f"{name}: {json.dumps(str(path))}, " for name, path in files.items())
    url = network.server(f"tls {{ {listed}verify: true, timeout: 30 }}").url.replace("nats:", "tls:")
    trusting = {"relay": url, "relay_ca": cert, "relay_cert": cert, "relay_key": key}
    crosses(network, trusting, trusting)
    assert "TLS with the server" in probe(network.host("c", relay=url)).text
    assert not probe(network.host("c", relay=url, relay_ca=cert)).ok
    if sys.platform == "linux":  # where a variable can add to the system's authorities
        host = network.host("c", relay=url, relay_cert=cert, relay_key=key)
        assert not probe(host).ok
        assert host.findings(host.settings | {"SSL_CERT_FILE": str(cert)})[0].ok
    assert "AGENTMAIL_RELAY_CA cannot be used" in probe(network.host("c", relay=url, relay_ca=key)).text

"""The install scripts, against a release in a local folder and on a local server."""

import os
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.running import Running
from tests.support.team import require, under_wine

pytestmark = pytest.mark.skipif(under_wine(), reason="Wine has no PowerShell; install.ps1 runs in pwsh on Linux")
BUILD = Path(__file__).parent.parent.parent / "build"
SCRIPTS = {"linux": ["sh", "pwsh"], "darwin": ["sh"], "win32": ["pwsh", "powershell"]}[sys.platform]


class Installer(NamedTuple):
    team: object
    command: list
    release: Path
    asset: Path
    target: Path

    def run(self, release=None):
        return self.team.call(None, command=self.command, env={"AGENTMAIL_RELEASE": str(release or self.release)})


@pytest.fixture
def tasks(monkeypatch):
    monkeypatch.syspath_prepend(BUILD)
    from steps import release

    return release


@pytest.fixture(params=SCRIPTS)
def installer(request, team, program, binary, tasks, monkeypatch):
    require(shell := request.param)
    for name in ("POWERSHELL_TELEMETRY_OPTOUT", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")
    release, folder = team.root / "release", team.root / "my bin"
    release.mkdir()
    asset = release / (tasks.asset().name if shell == "sh" else "agentmail-windows-x86_64.exe")
    shutil.copy(binary, asset)
    tasks.finish(release)
    if shell == "sh":
        return Installer(team, [shell, release / "install.sh", folder], release, asset, folder / "agentmail")
    command = [shell, "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", release / "install.ps1", folder, "-KeepPath"]
    return Installer(team, command, release, asset, folder / "agentmail.exe")


def test_it_installs_and_then_replaces_a_binary_that_is_running(team, installer, other_build, tasks):
    assert installer.run().code == 0
    assert os.listdir(installer.target.parent) == [installer.target.name]
    installer.target.chmod(0o755)
    team.command = [installer.target]
    mailman = Running(team)
    shutil.copy(newer := other_build(1), installer.asset)
    tasks.finish(installer.release)
    assert installer.run().code == 0
    assert installer.target.read_bytes() == newer.read_bytes()
    team.drop("bob", "hi")
    mailman.until("wake bob")


def test_a_file_that_fails_its_checksum_replaces_nothing(installer):
    installer.target.parent.mkdir()
    installer.target.write_text("the old one")
    with installer.asset.open("ab") as asset:
        asset.write(b"!")
    ran = installer.run()
    assert ran.code == 1
    assert "checksum" in ran.err
    assert installer.target.read_text() == "the old one"
    assert len(os.listdir(installer.target.parent)) == 1


def test_it_fetches_over_http_and_says_when_it_cannot(installer):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=installer.release)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        missing, found = installer.run(f"{url}/nothing"), installer.run(url)
        server.shutdown()
    assert missing.code == 1
    assert "cannot fetch" in missing.err
    assert found.code == 0
    assert installer.target.read_bytes() == installer.asset.read_bytes()


def test_released_scripts_know_their_release(tasks, tmp_path, monkeypatch):
    context = {"SERVER_URL": "https://forge.example", "REPOSITORY": "a/b", "REF_TYPE": "tag", "REF_NAME": "v1.2.3"}
    for name, value in context.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    tasks.finish(tmp_path)
    for script in ("install.sh", "install.ps1"):
        assert "released='https://forge.example/a/b/releases/download/v1.2.3'" in (tmp_path / script).read_text()

"""The conformance suite: the same tests and the same expectations on every system, for every backend."""

import select
import sys
from pathlib import Path

import pytest

NATIVE = {"linux": "inotify", "darwin": "kqueue", "win32": "ReadDirectoryChangesW"}[sys.platform]
ON_THE_STAND_IN = f"""
import runpy
runpy.run_path({str(Path(__file__).parent.parent / "support" / "kqueue.py")!r})["install"]()
from agentmail.cli.main import main
main()
"""


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        stand_in = sys.platform == "linux" and not metafunc.config.getoption("--binary")
        metafunc.parametrize("backend", [NATIVE, "kqueue"] if stand_in else [NATIVE], indirect=True)


@pytest.fixture(autouse=True)
def recorded_log(request):
    """Put what the scenario's mailmen logged into its report, for `--record`."""
    logs = request.getfixturevalue("team").mailman_logs if "team" in request.fixturenames else []
    yield
    request.node.user_properties.append(("log", [line for log in logs for line in log]))


@pytest.fixture
def backend(request, monkeypatch, team, program):
    """The backend that this process, and the program under test, will use."""
    if request.param != NATIVE:
        from tests.support import kqueue

        kqueue.install(lambda *what: monkeypatch.setattr(*what, raising=False))
        team.command = [sys.executable, "-P", "-c", ON_THE_STAND_IN]
    assert hasattr(select, "kqueue") == (request.param == "kqueue")
    return request.param

import os
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from agentmail.store.mailman_lock import MailmanLock
from tests.support.clock import FakeClock
from tests.support.conformance_record import Recorder
from tests.support.mailman import SteppedMailman
from tests.support.team import Team, under_wine

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and its children would too
if under_wine():  # it lacks CopyFile2, and shutil has another way
    vars(sys.modules["_winapi"]).pop("CopyFile2", None)

if sys.platform != "win32":  # commands that run in this process claim a pane, which another terminal would disprove
    import fcntl
    import termios

    with suppress(OSError), open("/dev/tty") as terminal:
        if os.getsid(0) != os.getpid():
            fcntl.ioctl(terminal, termios.TIOCNOTTY)

_KEPT = ("PATH", "SYSTEMROOT", "COMSPEC", "TEMP", "TMP", "CI", "WINE", "COVERAGE_", "PYTEST_", "LD_LIBRARY_PATH")


def pytest_addoption(parser):
    parser.addoption("--binary", help="a frozen agentmail, for the tests that can run one")
    parser.addoption("--record", help="a file in which to write what the conformance suite saw")


def pytest_configure(config):
    is_worker = hasattr(config, "workerinput")
    if config.getoption("--record") and not is_worker:
        config.pluginmanager.register(Recorder(config.getoption("--record")))


def pytest_ignore_collect(collection_path, config):
    lacking = {"binary": not config.getoption("--binary"), "console": sys.platform != "win32"}
    return (collection_path.parent == Path(__file__).parent and lacking.get(collection_path.name)) or None


@pytest.fixture(scope="session")
def binary(request):
    given = request.config.getoption("--binary")
    return given and (request.config.invocation_params.dir / given).resolve()


@pytest.fixture
def program(team, binary, monkeypatch, tmp_path_factory):
    """The command under test, which `team.start` then runs: the binary if one was given, else this checkout."""
    if binary:
        monkeypatch.setenv("AGENTMAIL_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
        team.command = [str(binary)]
    return team.command


@pytest.fixture
def team(monkeypatch):
    """A scratch repository, with a HOME and a tmux of its own. It is the current folder."""
    # Not tmp_path: a socket's path is limited to about 100 bytes.
    root = Path(tempfile.mkdtemp(prefix="am-", dir="/tmp" if sys.platform == "darwin" else None)).resolve()
    for name in list(os.environ):
        if not name.upper().startswith(_KEPT):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GEMINI_SESSION_ID", "test")  # so that a test can run Gemini CLI's hook with no stand-in
    made = Team(root, monkeypatch)
    yield made
    made.close()
    monkeypatch.undo()
    if not os.environ.get("PYTEST_KEEP_FOLDERS"):
        shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def store(team, clock):
    """The team's store, made, on the fake clock."""
    opened = team.open_store(clock)
    opened.make()
    return opened


@pytest.fixture
def no_mailman_starts(team, store):
    """A store whose mailman's lock is held, so that no hook starts one."""
    lock = MailmanLock(store)
    lock.take()
    yield
    lock.leave()


@pytest.fixture
def mailman(team, clock):
    """A mailman that runs once it is opened."""
    stepped = SteppedMailman(team, clock)
    yield stepped
    stepped.close()

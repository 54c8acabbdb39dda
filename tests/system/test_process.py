import sys

import pytest

from agentmail.system import process
from tests.support.team import linux_only


def test_a_program_gives_its_code_and_all_of_both_streams():
    source = "import sys; sys.stderr.write('e' * 200000); sys.stdout.write('o' * 200000); sys.exit(3)"
    assert process.run([sys.executable, "-c", source], 60) == (3, b"o" * 200000, b"e" * 200000)


def test_a_hung_program_is_killed():
    with pytest.raises(TimeoutError):
        process.run([sys.executable, "-c", "import time; time.sleep(100)"], 0.1)


@linux_only
@pytest.mark.parametrize("original", [None, "/opt/lib"])
def test_children_inherit_none_of_pyinstallers_variables(monkeypatch, original):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setenv("_PYI_ARCHIVE_FILE", "x")
    monkeypatch.setenv("LD_LIBRARY_PATH", "/tmp/_MEI123")
    monkeypatch.delenv("LD_LIBRARY_PATH_ORIG", raising=False)
    if original:
        monkeypatch.setenv("LD_LIBRARY_PATH_ORIG", original)
    lines = process.run(["env"], 60).out.decode().splitlines()
    inherited = [line for line in lines if line.startswith(("_PYI", "LD_LIBRARY"))]
    assert inherited == ([f"LD_LIBRARY_PATH={original}"] if original else [])


def test_the_installed_command_is_the_file_on_path_and_not_its_unpacked_copy(monkeypatch):
    assert process.installed_command() == [sys.executable, "-P", "-m", "agentmail"]
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "agentmail_installed", "/opt/bin/agentmail", raising=False)
    assert (process.installed_command(), process.own_command()) == (["/opt/bin/agentmail"], [sys.executable])

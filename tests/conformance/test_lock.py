import threading

import pytest

from agentmail.system.lock import Lock, is_held

HOLD = """
import sys, time
from agentmail.system.lock import Lock
assert Lock(sys.argv[1]).acquire()
print("held", flush=True)
time.sleep(100)
"""
COUNT = """
import sys
from agentmail.system.lock import Lock
for _ in range(150):
    with Lock("lock", transient=sys.argv[1] == "True", patience=60):
        with open("count") as file:
            count = int(file.read())
        with open("count", "w") as file:
            file.write(str(count + 1))
"""


def test_a_lock_dies_with_its_process(team):
    path = str(team.repo / "lock")
    holder = team.python(None, HOLD, path)
    assert holder.stdout.readline().strip() == b"held"
    assert is_held(path)
    assert not Lock(path).acquire()
    with pytest.raises(OSError, match="locked for over"), Lock(path, patience=0.01):
        pass
    holder.kill()
    with Lock(path):
        assert is_held(path)
    assert not is_held(path)


@pytest.mark.parametrize("transient", [False, True])
def test_racing_processes_take_turns(team, transient):
    (team.repo / "count").write_text("0")
    racers = [team.python(None, COUNT, transient) for _ in range(4)]
    assert [team.finish(racer).code for racer in racers] == [0] * 4
    assert (team.repo / "count").read_text() == "600"
    assert (team.repo / "lock").exists() != transient


def test_threads_exclude_each_other(tmp_path):
    got = []
    with Lock(str(tmp_path / "lock")):
        thread = threading.Thread(target=lambda: got.append(Lock(str(tmp_path / "lock")).acquire()))
        thread.start()
        thread.join()
    assert got == [False]


def test_looking_at_a_lock_makes_no_file(tmp_path):
    assert not is_held(str(tmp_path / "lock"))
    assert not list(tmp_path.iterdir())

"""The same tests for every backend that this system can run."""

import os
import queue
import select
import shutil
import sys
import threading

import pytest

from agentmail.system.watch import Watch
from tests.support.team import eventually

NATIVE = {"linux": "inotify", "darwin": "kqueue", "win32": "ReadDirectoryChangesW"}[sys.platform]


@pytest.fixture(params=[NATIVE, "kqueue"] if sys.platform == "linux" else [NATIVE])
def backend(request, monkeypatch):
    if request.param != NATIVE:
        from tests.support import kqueue

        kqueue.install(lambda *what: monkeypatch.setattr(*what, raising=False))
    assert hasattr(select, "kqueue") == (request.param == "kqueue")
    return request.param


class Watched:
    def __init__(self, root):
        self.root, self.boxes, self.paths = root, root / "boxes", queue.SimpleQueue()
        (self.boxes / "old").mkdir(parents=True)

    def start(self, on_change=None):
        return Watch({str(self.root): False, str(self.boxes): True}, on_change or self.paths.put)

    def reports(self, path):
        while self.paths.get(timeout=20) != str(path):
            pass
        return True


@pytest.fixture
def folders(tmp_path):
    return Watched(tmp_path / "root")


def test_it_sees_new_changed_and_removed_files_and_new_folders(backend, folders):
    with folders.start() as watch:
        assert watch.backend == backend
        for path in (folders.root / "top", folders.boxes / "old" / "a"):
            path.write_text("1")
            assert folders.reports(path)
        (folders.boxes / "new").mkdir()
        assert folders.reports(folders.boxes / "new")
        (late := folders.boxes / "new" / "b").write_text("1")
        assert folders.reports(late)
        (mark := folders.boxes / "new" / "mark").touch()
        assert folders.reports(mark)
        late.write_text("22")
        assert folders.reports(late)
        shutil.rmtree(folders.boxes / "old")
        assert folders.reports(folders.boxes / "old")
        assert watch.failure() is None


def test_it_sees_a_file_replaced_again_and_again(backend, folders):
    with folders.start():
        for number in range(3):
            (staged := folders.root.parent / "staged").write_text(str(number))
            os.replace(staged, folders.root / "entries")
            assert folders.reports(folders.root / "entries")


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda path: path.rename(path.with_name("elsewhere"))])
def test_it_fails_when_the_folder_goes_though_another_takes_its_place(backend, folders, remove):
    with folders.start() as watch:
        remove(folders.boxes)
        folders.boxes.mkdir()
        assert eventually(watch.failure)


def test_it_fails_when_its_thread_dies(backend, folders, monkeypatch):
    monkeypatch.setattr(threading, "excepthook", lambda fault: None)
    with folders.start(lambda path: 1 / 0) as watch:
        (folders.root / "anything").touch()
        assert "thread ended" in eventually(watch.failure)


def test_a_missing_folder_is_refused_at_the_start(backend, folders):
    shutil.rmtree(folders.boxes)
    threads = set(threading.enumerate())
    with pytest.raises(OSError):
        folders.start()
    eventually(lambda: set(threading.enumerate()) <= threads, "its threads end")


@pytest.mark.skipif(sys.platform == "win32", reason="counts descriptors in /dev/fd")
def test_a_backlog_costs_few_descriptors_and_closing_frees_them(backend, folders):
    for number in range(500):
        (folders.boxes / "old" / f"{number}.json").touch()
    before = len(os.listdir("/dev/fd"))
    with folders.start():
        for number in range(100):
            (last := folders.boxes / "old" / f"new-{number:03}.json").touch()
        assert folders.reports(last)
        assert len(os.listdir("/dev/fd")) < before + 50
    assert len(os.listdir("/dev/fd")) <= before

"""What every backend reports, and how it fails."""

import os
import queue
import shutil
import threading
from contextlib import suppress

import pytest

from agentmail.system.watch import Watch
from tests.support.team import deletes_a_watched_folder, eventually, under_wine


class Watched:
    def __init__(self, root):
        self.root, self.boxes, self.paths = root, root / "boxes", queue.SimpleQueue()
        (self.boxes / "old").mkdir(parents=True)

    def start(self, on_change=None):
        return Watch({str(self.root): False, str(self.boxes): True}, on_change or self.paths.put)

    def reports(self, path, patience=20):
        while self.paths.get(timeout=patience) != str(path):
            pass
        return True


@pytest.fixture
def folders(tmp_path):
    return Watched(tmp_path / "root")


def test_it_sees_new_changed_and_removed_files_and_new_folders(backend, folders):
    with folders.start() as watch:
        assert watch.backend == backend
        (folders.root / "top").write_text("1")
        assert folders.reports(folders.root / "top")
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


@pytest.mark.xfail(under_wine(), reason="Wine's recursive watch misses such folders", raises=queue.Empty, strict=True)
def test_it_sees_into_a_folder_that_was_there_before_it(backend, folders):
    with folders.start():
        (folders.boxes / "old" / "a").write_text("1")
        assert folders.reports(folders.boxes / "old" / "a", patience=2 if under_wine() else 20)


def test_it_sees_a_file_replaced_again_and_again(backend, folders):
    with folders.start():
        for number in range(3):
            (staged := folders.root.parent / "staged").write_text(str(number))
            os.replace(staged, folders.root / "entries")
            assert folders.reports(folders.root / "entries")


def rename(path):
    path.rename(path.with_name("elsewhere"))


@pytest.mark.parametrize("remove", [pytest.param(shutil.rmtree, marks=deletes_a_watched_folder), rename])
def test_it_fails_when_the_folder_goes_though_another_takes_its_place(backend, folders, remove):
    with folders.start() as watch:
        remove(folders.boxes)
        with suppress(OSError):  # the old one may linger until the watch lets go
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


def open_descriptors():
    def is_open(descriptor):
        with suppress(OSError):
            return bool(os.fstat(descriptor))
        return False

    return sum(map(is_open, range(1024)))


def test_a_backlog_costs_few_descriptors_and_closing_frees_them(backend, folders):
    for number in range(500):
        (folders.boxes / "old" / f"{number}.json").touch()
    before = open_descriptors()
    with folders.start():
        for number in range(100):
            (last := folders.boxes / f"new-{number:03}.json").touch()
        assert folders.reports(last)
        assert open_descriptors() < before + 50
    assert open_descriptors() <= before

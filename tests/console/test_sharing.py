"""Windows refuses to replace or remove a file or a folder that another process has open."""

import os
import time

import pytest

from agentmail.system import files


@pytest.mark.parametrize("act", [files.remove, lambda path: files.replace(path + ".new", path)])
def test_a_sharing_violation_is_retried_and_reported_if_it_lasts(tmp_path, monkeypatch, act):
    (path := tmp_path / "file").write_text("old")
    (tmp_path / "file.new").write_text("new")
    with path.open() as other:
        monkeypatch.setattr(time, "sleep", lambda _: None)
        with pytest.raises(PermissionError):
            act(str(path))
        monkeypatch.setattr(time, "sleep", lambda _: other.close())
        act(str(path))
    assert not path.exists() or path.read_text() == "new"


def test_a_folder_that_another_is_listing_is_waited_for_and_left_if_that_lasts(tmp_path, monkeypatch):
    (folder := tmp_path / "folder").mkdir()
    with os.scandir(folder) as other:
        monkeypatch.setattr(time, "sleep", lambda _: None)
        assert not files.remove_if_empty(str(folder))
        assert folder.exists()
        monkeypatch.setattr(time, "sleep", lambda _: other.close())
        assert files.remove_if_empty(str(folder))
    assert not folder.exists()

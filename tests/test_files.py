import os
from pathlib import Path

import pytest

from regcompare import files
from regcompare.errors import RegcompareError


def test_permissions_are_ordinary_and_kept(tmp_path):
    (tmp_path / "plain").write_text("")
    target = tmp_path / "a.md"
    files.write(target, "Größe")
    assert target.read_bytes() == "Größe".encode()
    assert target.stat().st_mode == (tmp_path / "plain").stat().st_mode
    target.chmod(0o640)
    mode = target.stat().st_mode
    files.write(target, b"new")
    assert (target.read_bytes(), target.stat().st_mode) == (b"new", mode)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("ha")
        raise OSError(28, "No space left on device")

    (tmp_path / "a.md").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(RegcompareError, match="No space"):
        files.write(tmp_path / "a.md", "half")
    assert os.listdir(tmp_path) == ["a.md"]
    assert (tmp_path / "a.md").read_text() == "old"


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.doc", "one of .md"), ("a", "one of .md"), ("no/a.md", "no folder"), ("d.md", "a folder")],
)
def test_bad_paths_are_refused(tmp_path, name, message):
    (tmp_path / "d.md").mkdir()
    with pytest.raises(RegcompareError, match=message):
        files.check_path(tmp_path / name, [".md"])


def test_require_names_both_install_commands():
    assert files.require("os", "docx") is os
    with pytest.raises(RegcompareError, match=r'"regcompare\[docx\]" or pip install python-absent'):
        files.require("absent_module", "docx", package="python-absent")

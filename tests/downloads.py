"""The downloaded data sets, for tests: from a local copy or not at all."""

import shutil
import tempfile
from pathlib import Path

import pytest

from regcompare import datasets

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"


def local_copy(name):
    """Return the path of the unchanged download, or skip the test."""
    path = REFERENCE / "downloads" / datasets._DOWNLOADS[name].file
    if not path.exists():
        pytest.skip(f"no local copy of {path.name}")
    return path


def load_downloaded(name):
    """Load through a cache filled beforehand, with no address to fall back on."""
    with tempfile.TemporaryDirectory() as cache, pytest.MonkeyPatch.context() as patch:
        shutil.copy(local_copy(name), cache)
        patch.setenv("REGCOMPARE_DATA", cache)
        patch.setattr(datasets, "_HOST", "offline://")
        return datasets.load(name)

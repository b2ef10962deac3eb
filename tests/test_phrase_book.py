"""Every call in the phrase book's regcompare columns runs."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import regcompare as rc

PAGE = (Path(__file__).resolve().parents[1] / "docs" / "phrase-book.md").read_text("utf-8")
CELLS = [line.split(" | ")[-1] for line in PAGE.splitlines() if line.startswith("| ")]
CALLS = list(dict.fromkeys(call for cell in CELLS for call in re.findall("`(.*?)`", cell)))


@pytest.fixture(scope="module")
def names():
    names = {}
    exec(PAGE.split("```python")[1].split("```")[0], names)
    return names


@pytest.mark.parametrize("call", CALLS)
def test_a_phrase_runs(call, names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = eval(call.replace("sample(", "sample(seed=1, "), names)
    plt.close("all")
    if isinstance(found, str):  # a formula
        found = rc.ols(found, names["d"]).fit()
    assert found is not None or any(tmp_path.iterdir())

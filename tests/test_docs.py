"""Every Python block in the README and the manual runs, top to bottom."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from downloads import load_downloaded

import regcompare as rc

ROOT = Path(__file__).resolve().parents[1]
BLOCKS = {
    str(page.relative_to(ROOT)): re.findall(
        r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
    )
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}


def run(page):
    namespace = {"__name__": "__main__"}
    for i, block in enumerate(BLOCKS[page], 1):
        exec(compile(block, f"{page}, block {i}", "exec"), namespace)
        plt.close("all")
    return namespace


@pytest.fixture(autouse=True)
def offline_in_an_empty_folder(tmp_path, monkeypatch):
    load = rc.datasets.load

    def offline(name):
        if name not in rc.datasets._DOWNLOADS:
            return load(name)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(rc.datasets, "load", load)
            return load_downloaded(name)

    monkeypatch.setattr(rc.datasets, "load", offline)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page, blocks in BLOCKS.items() if blocks and page != "README.md"]
)
def test_a_pages_code_runs(page):
    assert "rc" in run(page)


def test_the_readme_example_prints_the_comparison_and_writes_its_figure(capsys):
    run("README.md")
    assert re.search(r"expend +Frequentist +[-−]20\.9 .* 11\.1 ", capsys.readouterr().out)
    assert Path("sat.png").read_bytes().startswith(b"\x89PNG")

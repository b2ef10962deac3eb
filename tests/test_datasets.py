import functools
import hashlib
import http.server
import shutil
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from downloads import REFERENCE, load_downloaded, local_copy

from regcompare import datasets
from regcompare.errors import RegcompareError

MADE_UP = b'"clade";"kcal.per.g"\n"Ape";0.5\n"Ape";NA\n'


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Stand in for the real host in every test, and start with an empty cache."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *args):
            httpd.requests.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as httpd:
        httpd.requests = []
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(datasets, "_HOST", f"http://127.0.0.1:{httpd.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("REGCOMPARE_DATA", str(tmp_path / "cache"))
        yield httpd
        httpd.shutdown()


def address(tmp_path, name):
    source = datasets._DOWNLOADS[name]
    folder = tmp_path / "site" / source.repository / source.commit / "data"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / source.file


@pytest.fixture
def made_up_milk(tmp_path, monkeypatch):
    """Serve a small file as `milk`, so that the download is tested in every clone."""
    source = datasets._DOWNLOADS["milk"]._replace(sha256=hashlib.sha256(MADE_UP).hexdigest())
    monkeypatch.setitem(datasets._DOWNLOADS, "milk", source)
    address(tmp_path, "milk").write_bytes(MADE_UP)


def test_sat_gives_the_published_crude_slope(server):
    sat = datasets.load("sat")
    assert sat.shape == (50, 8)
    assert np.polyfit(sat["expend"], sat["sat"], 1)[0] == pytest.approx(-20.892, abs=5e-4)
    assert server.requests == []


def test_penguins_keep_their_missing_values():
    penguins = datasets.load("penguins")
    assert penguins.shape == (344, 8)
    assert penguins[["bill_depth_mm", "sex"]].isna().sum().tolist() == [2, 11]


def test_nhefs_gives_the_crude_odds_ratio_of_r():
    nhefs = datasets.load("nhefs")
    assert nhefs.shape == (1629, 67)
    complete = nhefs.dropna(subset=["income", "cholesterol"])
    assert len(complete) == 1552
    risk = complete.groupby("exercise")["death"].mean()
    odds = risk / (1 - risk)
    assert odds[2] / odds[0] == pytest.approx(1.762, abs=5e-4)


def test_each_load_is_a_new_frame():
    first = datasets.load("sat")
    first["sat"] = 0
    assert datasets.load("sat")["sat"].min() > 0


@pytest.mark.parametrize("name", ["SAT", "sat.csv", None])
def test_an_unknown_name_lists_the_choices(name):
    with pytest.raises(RegcompareError, match="'sat', 'penguins', 'nhefs', 'milk'"):
        datasets.load(name)


@pytest.mark.parametrize("name", ["milk", "keeley", "pantheria"])
def test_downloads_and_filled_caches_give_the_tidy_data(name, tmp_path, server):
    shutil.copy(local_copy(name), address(tmp_path, name))
    expected = pd.read_csv(REFERENCE / "data" / f"{name}.csv")
    pd.testing.assert_frame_equal(datasets.load(name), expected, rtol=1e-12)
    pd.testing.assert_frame_equal(load_downloaded(name), expected, rtol=1e-12)
    assert len(server.requests) == 1


def test_a_file_is_downloaded_once(made_up_milk, tmp_path, server):
    for _ in range(2):
        assert datasets.load("milk").columns.tolist() == ["clade", "kcal_per_g"]
    assert len(server.requests) == 1
    assert (tmp_path / "cache" / "milk.csv").read_bytes() == MADE_UP


def test_a_damaged_cache_is_replaced(made_up_milk, tmp_path):
    datasets.load("milk")
    (tmp_path / "cache" / "milk.csv").write_bytes(MADE_UP[:-9])
    assert len(datasets.load("milk")) == 2


def test_a_download_with_the_wrong_hash_is_not_kept(tmp_path):
    address(tmp_path, "milk").write_bytes(MADE_UP)
    with pytest.raises(RegcompareError, match="SHA256"):
        datasets.load("milk")
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_file_gone_from_its_address_is_reported():
    with pytest.raises(RegcompareError, match=r"keeley\.rda.*404"):
        datasets.load("keeley")


def test_offline_the_error_says_what_to_put_where(made_up_milk, tmp_path, server):
    server.shutdown()
    server.server_close()
    with pytest.raises(RegcompareError, match="REGCOMPARE_DATA") as error:
        datasets.load("milk")
    assert "/data/milk.csv" in str(error.value)
    assert str(tmp_path / "cache") in str(error.value)
    (tmp_path / "cache" / "milk.csv").write_bytes(MADE_UP)
    assert len(datasets.load("milk")) == 2


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pooch", None)
    with pytest.raises(RegcompareError, match="pip install pooch"):
        datasets.load("milk")

"""A Dask frame gives the in-memory results, on a cluster of two worker processes."""

import os
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from simulated import OUTCOMES, assert_same, simulated

import regcompare as rc
from regcompare.design import partitioned

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.filterwarnings("ignore:.*The counts are overdispersed")


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def data():
    # Sorted backwards, so that each partition lacks levels and the first lacks the reference.
    frame = simulated(600).sort_values("g", ascending=False, ignore_index=True)
    frame.loc[::37, "z"], frame.loc[::41, "g"], frame.loc[100:149, "x"] = np.nan, None, np.nan
    return frame.assign(site="s" + (frame.k % 25).astype(str), heavy=frame.y**3)


@pytest.fixture(scope="module")
def parts(data, tmp_path_factory):
    """Parquet files of which one is empty and one has no complete row."""
    folder, edges = tmp_path_factory.mktemp("parts"), [0, 100, 150, 150, 400, 600]
    for i in range(5):
        data[edges[i] : edges[i + 1]].to_parquet(folder / f"part.{i}.parquet", index=False)
    return dd.read_parquet(folder)


def assert_equal_tables(a, b):
    pd.testing.assert_frame_equal(a, b, rtol=1e-8, atol=1e-12)


@pytest.fixture
def passes(monkeypatch):
    calls, run = [], partitioned._run
    monkeypatch.setattr(partitioned, "_run", lambda *args: calls.append(args) or run(*args))
    return calls


@pytest.mark.parametrize(
    ("family", "options"),
    [
        *((family, {}) for family in [*OUTCOMES, "student_t"]),
        ("gaussian", {"cluster": "site", "weights": "w"}),
        ("gaussian", {"dispersion": "~ g"}),
        ("binomial", {"cov_type": "HC3", "freq_weights": "w"}),
        ("poisson", {"sampling_weights": "cost", "exposure": "w"}),
    ],
)
def test_a_comparison_equals_the_one_in_memory(data, parts, family, options):
    ladder = rc.nested(f"{OUTCOMES.get(family, 'heavy')} ~ x", ["z", "g"])
    settings = {"family": family, "method": "frequentist", "missing": "drop", **options}
    found, expected = (rc.compare(ladder, frame, **settings) for frame in (parts, data))
    assert_equal_tables(found.tidy(), expected.tidy())
    assert_equal_tables(found.glance(), expected.glance())
    assert_equal_tables(found.anova(), expected.anova())


def test_levels_centring_and_knots_are_learnt_over_all_partitions(data, parts):
    formula = "y ~ standardize(center(x) ** 2) + bs(z, df=4) + C(g, MostFrequent) + C(w, Sum)"
    with pytest.warns(rc.MissingDataWarning) as caught:
        found, expected = (rc.ols(formula, frame).fit() for frame in (parts, data))
    assert str(caught[0].message) == str(caught[1].message)
    assert_equal_tables(found.tidy(), expected.tidy())
    np.testing.assert_allclose(found.predict(data), expected.predict(data), rtol=1e-8)
    assert repr(pickle.loads(pickle.dumps(found))) == repr(expected)


def test_categories_give_the_same_reference_however_the_rows_are_split(data, parts):
    unknown = rc.ols("y ~ g", parts.astype({"g": "category"}), missing="drop").fit()
    assert_same(unknown, rc.ols("y ~ g", data, missing="drop").fit())
    ordered = parts.astype({"g": pd.CategoricalDtype(["b", "c", "a"])})
    assert rc.ols("y ~ g", ordered, missing="drop").fit().params.index[1] == "g[T.c]"


def test_all_models_share_each_pass_and_read_only_their_columns(parts, passes):
    cmp = rc.compare(rc.nested("y ~ x", ["z", "g", "k", "w"]), parts, missing="drop", seed=1)
    cmp.tidy(), cmp.glance(), cmp.anova()
    assert len(passes) == 2
    assert sorted(passes[0][0].columns) == ["g", "k", "w", "x", "y", "z"]

    passes.clear()
    options = {"family": "binomial", "missing": "drop", "cov_type": "HC3"}
    rc.compare(["event ~ x + z + g"], parts, **options)
    alone = len(passes)
    rc.compare(rc.nested("event ~ x", ["z", "g"]), parts, **options)
    assert len(passes) == 2 * alone


def test_the_linear_posterior_is_exact_and_a_glms_is_a_labelled_approximation(data, parts):
    found, expected = (rc.ols("y ~ x + g", d, missing="drop").sample(seed=1) for d in (parts, data))
    assert_equal_tables(found.draws, expected.draws)
    cmp = rc.compare(["event ~ x + g"], parts, family="binomial", missing="drop", seed=1)
    model = rc.glm("event ~ x + g", data, "binomial", missing="drop")
    assert_same(cmp.posteriors["Model 1"], model.laplace(seed=1), rtol=1e-8)
    assert "normal approximation" in repr(cmp)


def test_what_cannot_run_on_partitions_is_refused(parts):
    model = rc.glm("event ~ z", parts, "binomial", missing="drop")
    for call in (model.fit().predict, model.sample, lambda: model.design):
        with pytest.raises(rc.RegcompareError, match=r"rows in memory.*data\.sample"):
            call()
    for term in ("I(k - k.mean())", "k.rank()", "I(k > k.median())", "center(k - k.min())"):
        with pytest.raises(rc.RegcompareError, match="depends on the other rows"):
            rc.ols(f"y ~ {term}", parts)
    with pytest.raises(rc.RegcompareError, match="must be a column name"):
        rc.ols("y ~ k", parts, weights=parts.w)


def test_other_schedulers_work(data, parts):
    with dask.config.set(scheduler="threads"):
        found = rc.ols("y ~ k", parts, cluster="site").fit()
    assert_same(found, rc.ols("y ~ k", data, cluster="site").fit())


def test_a_worker_may_die_in_the_middle_of_a_fit(data, parts, tmp_path):
    def die_once(frame, folder=str(tmp_path), parent=os.getpid()):  # noqa: B008
        visits = len(os.listdir(folder))
        with open(os.path.join(folder, str(visits)), "w"):
            pass
        if visits >= 17 and not os.path.exists(f"{folder}/died") and os.getpid() != parent:
            os.mkdir(f"{folder}/died")
            os.kill(os.getpid(), signal.SIGTERM)
        return frame

    fragile = parts.map_partitions(die_once, meta=parts._meta)
    found, expected = (rc.glm("event ~ k", d, "binomial").fit() for d in (fragile, data))
    assert (tmp_path / "died").exists()
    assert_same(found, expected, rtol=1e-8)


def test_dependence_on_other_rows_is_found_when_each_partition_holds_one_value(data):
    by_year = dd.from_pandas(data.assign(year=np.repeat([2001, 2002, 2003], 200)), npartitions=3)
    with pytest.raises(rc.RegcompareError, match="depends on the other rows"):
        rc.ols("y ~ I(year - year.mean())", by_year)


def test_models_share_the_passes_of_a_cached_statistic(parts, passes):
    def count(formulas):
        cmp = rc.compare(formulas, parts, family="poisson", method="frequentist")
        passes.clear()
        cmp.glance()
        return len(passes)

    assert count(["n ~ k", "n ~ w", "n ~ k + w"]) == count(["n ~ k"])


def test_a_job_blocked_by_another_does_not_hang_the_pass(parts, monkeypatch):
    monkeypatch.setattr(partitioned, "_PATIENCE", 0.01)
    sample, lock = rc.ols("y ~ k", parts).likelihood.design.sample, threading.Lock()

    def count():
        with lock:
            return sample.reduce(lambda rows: rows.size)

    assert sample.each([count, count]) == [600, 600]

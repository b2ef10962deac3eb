import numpy as np
import pandas as pd
import pytest
from checking import ALL_FLAT
from scipy import stats
from simulated import OUTCOMES, simulated

import regcompare as rc
from regcompare.bayes import predictive


@pytest.fixture(scope="module")
def data():
    data = simulated(150)
    data["y"] += np.random.default_rng(1).normal(size=150) * 4 * (data["g"] == "c")
    data.loc[3, "x"] = np.nan
    return data


@pytest.fixture(scope="module")
def post(data):
    return rc.ols("y ~ x + g", data, missing="drop").sample(draws=1000, seed=1)


def test_the_replicated_mean_has_its_closed_form(sat):
    post, y = rc.ols("sat ~ 1", sat).sample(priors=ALL_FLAT, seed=1), sat["sat"]
    found = post.predictive_check("mean", draws=4000, level=0.8).iloc[0]
    exact = stats.t(48, y.mean(), np.sqrt(2 * y.var() * 49 / 48 / 50))
    assert (found["conf_low"], found["conf_high"]) == pytest.approx(exact.interval(0.8), abs=1.5)
    assert found["p_value"] == pytest.approx(0.5, abs=0.03)


def test_unequal_spread_is_found_and_a_dispersion_formula_mends_it(data, post):
    found = post.predictive_check("sd", by="g").set_index("group")
    np.testing.assert_allclose(found["observed"], data.dropna().groupby("g")["y"].std())
    assert found.loc["c", "p_value"] < 0.01 < 0.99 < found.loc["a", "p_value"]
    mended = rc.glm("y ~ x + g", data, "student_t", dispersion="~ g", missing="drop").sample(seed=1)
    assert mended.predictive_check("sd", by="g")["p_value"].between(0.1, 0.9).all()


def test_functions_agree_with_the_named_statistics(post):
    own = [np.mean, np.median, lambda y: y.std(ddof=1), lambda y: y.var(ddof=1), min, max]
    ours = post.predictive_check(["mean", "median", "sd", "var", "min", "max"], draws=50)
    theirs = post.predictive_check(own, draws=50)
    pd.testing.assert_frame_equal(ours.iloc[:, 1:], theirs.iloc[:, 1:])
    assert theirs["statistic"].is_unique
    assert post.predictive_check({"range": np.ptp}, draws=50)["statistic"].tolist() == ["range"]


def test_groups_may_come_from_outside_the_model_in_any_order(data, post):
    expected = post.predictive_check("mean", by="g", draws=50)
    for by in (data["g"], data["g"][::-1], data["g"].to_numpy(), data.dropna()["g"]):
        pd.testing.assert_frame_equal(post.predictive_check("mean", by=by, draws=50), expected)
    binned = post.predictive_check("mean", by=pd.qcut(data["z"], 3), draws=50)
    means = data.dropna().groupby(pd.qcut(data["z"], 3), observed=True)["y"].mean()
    np.testing.assert_allclose(binned["observed"], means)


def test_frequency_weights_count_as_repeated_rows():
    data = simulated(40)
    short = rc.glm("n ~ x", data, "poisson", freq_weights="w").sample(seed=1)
    long = rc.glm("n ~ x", data.loc[data.index.repeat(data["w"])], "poisson").sample(seed=2)
    a, b = (predictive.replicated_statistics(x, ["mean", "zeros"]) for x in (short, long))
    np.testing.assert_allclose(a.observed, b.observed)
    np.testing.assert_allclose(a.values.std(axis=0), b.values.std(axis=0), rtol=0.1)


@pytest.mark.parametrize("family", OUTCOMES)
def test_the_true_family_passes(family, monkeypatch):
    monkeypatch.setattr(predictive, "BLOCK_CELLS", 10_000)  # several chunks of replicates
    post = rc.glm(f"{OUTCOMES[family]} ~ x + z + g", simulated(), family).sample(draws=1000, seed=1)
    assert post.predictive_check(["mean", "sd", "zeros"])["p_value"].between(0.02, 0.98).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"statistic": "avg"}, "not one of"),
        ({"statistic": []}, "empty"),
        ({"statistic": np.sort}, "one number"),
        ({"by": "z"}, r"by=data\['z'\]"),
        ({"by": [1, 2]}, "one value for each"),
        ({"draws": 0}, "whole number"),
    ],
)
def test_refuses(post, options, message):
    with pytest.raises(rc.RegcompareError, match=message):
        post.predictive_check(**options)


def test_a_separated_fit_replicates_its_own_rows():
    data = {"g": list("aaaabbb"), "y": [0, 1, 0, 1, 1, 1, 1]}
    with pytest.warns(rc.EstimabilityWarning):
        fit = rc.glm("y ~ g", data, "binomial").fit()
    y = np.vstack(list(predictive.replicates(fit, draws=20)[2]))
    assert (y[:, 4:] == 1).all()
    assert (fit.simulate(draws=20, weights=3, seed=1)[:, 4:] == 1).all()
    assert np.isnan(fit.simulate({"g": ["b"]}, draws=20)).all()

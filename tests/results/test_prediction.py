import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from derived import FAMILIES, R, both, data_of, fitted, simulated
from numpy.testing import assert_allclose
from scipy import special

import regcompare as rc
from regcompare.results import prediction

# Each returns one row for each new row.
CALLS = {
    "predict": lambda result, new: result.predict(new).to_numpy()[:, None],
    "mean": lambda result, new: result.predict_interval(new).to_numpy(),
    "observation": lambda result, new: result.predict_interval(new, kind="observation").to_numpy(),
    "simulate": lambda result, new: result.simulate(new, draws=200, seed=1).T,
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.mark.parametrize("name", R["predictions"])
def test_intervals_match_r(name):
    for kind, expected in R["predictions"][name].items():
        found = fitted(name).predict_interval(data_of(name).head(4), kind=kind, level=0.9)
        assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_posterior_gives_quantiles_of_its_draws(family):
    post = both(family)[1]
    eta = post.draws["Intercept"] + 2 * post.draws["x"] + post.draws["g[T.c]"]
    mu = pd.Series(post.family.link.inverse(eta.to_numpy()))
    found = post.predict_interval({"x": [2], "g": ["c"]}, level=0.8)
    assert_allclose(found.iloc[0], [mu.mean(), *mu.quantile([0.1, 0.9])])


@pytest.mark.parametrize("family", FAMILIES)
def test_posterior_observation_limits_solve_the_whole_mixture(family):
    # Rows from the centre to far outside, so that every number of components is used.
    post, x = both(family)[1], np.array([0.0, 2, 4, 9])
    limits = post.predict_interval({"x": x, "g": ["a"] * 4}, kind="observation").to_numpy()
    mu = post.family.link.inverse(post.beta[:, [0]] + post.beta[:, [-1]] * x)
    each = post.family.distribution(mu, None, list(post.log_extra.T[:, :, None]))
    for limit, tail in zip(limits.T[1:], (0.025, 0.975), strict=True):
        assert (each.cdf(limit).mean(axis=0) > tail - 0.001).all()
        assert (each.cdf(limit - 1e-9).mean(axis=0) < tail + 0.001).all()


@pytest.mark.parametrize("family", FAMILIES[1:5])
def test_a_fit_s_observation_limits_carry_the_coefficients_uncertainty(family):
    fit, rng = both(family)[0], np.random.default_rng(0)
    limits = fit.predict_interval({"x": [9], "g": ["a"]}, kind="observation").iloc[0, 1:]
    eta = rng.multivariate_normal(fit.params, fit.cov_params(), 100_000) @ [1, 0, 0, 9]
    each = fit.family.distribution(fit.family.link.inverse(eta), None, list(fit.log_extra))
    for limit, tail in zip(limits, (0.025, 0.975), strict=True):
        assert each.cdf(limit - 1e-9).mean() - 0.001 < tail < each.cdf(limit).mean() + 0.001


def test_observations_follow_a_dispersion_formula():
    data = simulated("gaussian", 900)
    data["y"] = data["x"] + (data["y"] - data["y"].mean()) * np.where(data["g"] == "a", 5, 1)
    model = rc.ols("y ~ x * g", data, dispersion="~ g")
    for result in (model.fit(), model.sample(draws=500, seed=1)):
        found = result.predict_interval(kind="observation", level=0.8)
        inside = data["y"].between(found["conf_low"], found["conf_high"])
        assert_allclose(inside.groupby(data["g"]).mean(), 0.8, atol=0.06)
        sd = pd.Series(result.simulate(draws=200, seed=1).std(axis=0)).groupby(data["g"]).mean()
        assert sd["a"] / sd["c"] == pytest.approx(5, rel=0.15)


def test_an_inverse_link_s_limit_can_be_infinite():
    fit = rc.glm("y ~ x", simulated("gamma"), "gamma", "inverse").fit()
    found = fit.predict_interval({"x": [-0.98 * fit.params["Intercept"] / fit.params["x"]]}).iloc[0]
    assert 0 < found["conf_low"] < found["estimate"] < found["conf_high"] == np.inf


def test_the_normal_shortcut_is_taken_only_where_it_holds(monkeypatch):
    data = simulated("binomial", 1000)
    data.loc[:5, ["g", "y"]] = ["rare", 0]  # separated, so its posterior is far from normal
    model = rc.glm("y ~ x + g", data, "binomial")
    post = model.sample(priors={"g": rc.Normal(0, 4)}, draws=2000, seed=1)
    exact = post.predict_interval().to_numpy()
    monkeypatch.setattr(prediction, "EXACT_CELLS", 500_000)
    quick = post.predict_interval().to_numpy()
    assert_allclose(quick[:6], exact[:6])
    assert (quick[6:, 1] != exact[6:, 1]).mean() > 0.5
    # The limits' own Monte Carlo error is 0.06 to 0.12 SD here.
    sd = np.diff(special.logit(exact[:, 1:])) / 3.92
    errors = np.abs(special.logit(quick) - special.logit(exact)) / sd
    assert errors[:, 0].max() < 0.01
    assert errors.max() < 0.25


def test_memory_never_holds_draws_by_rows():
    post, new = both("poisson")[1], simulated("poisson", 200_000)
    tracemalloc.start()
    post.predict(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1000 * 200_000 / 4


@every_call
def test_exposure_comes_from_the_new_rows(call):
    model = rc.glm("y ~ x", simulated("poisson"), "poisson", exposure="t")
    for result in (model.fit(), model.sample(draws=400, seed=1)):
        low, high = call(result, {"x": [0, 0], "t": [100, 1000]}).mean(axis=1)
        assert high / low == pytest.approx(10, rel=0.03)
        with pytest.raises(rc.RegcompareError, match="exposure.*'t'"):
            call(result, {"x": [0]})


@pytest.mark.parametrize("term", ["I(x - x.mean())", "I(x / x.max())", "I(x > x.median())"])
def test_code_that_reads_other_rows_is_refused(term):
    data = simulated("gaussian")
    fit = rc.ols(f"y ~ {term} + g", data).fit()
    calls = [lambda r, _: r.effect("x"), lambda r, _: r.group_means("g"), *CALLS.values()]
    for call in calls:
        with pytest.raises(rc.RegcompareError, match=r"center\(x\)"):
            call(fit, data.head())
    assert fit.predict_interval().notna().all(axis=None)
    assert fit.effect("g")["estimate"].tolist() == pytest.approx(
        fit.params.filter(like="g[").values
    )


@every_call
@pytest.mark.parametrize("family", ["gaussian", "negative_binomial"])
def test_gaps_and_levels_in_new_rows(call, family):
    new = pd.DataFrame({"x": [0, np.nan, 1, 2], "g": ["c", "a", None, "b"]}, index=[7, 7, 3, 1])
    for result in both(family):
        found = call(result, new)
        assert np.isnan(found[1:3]).all()
        assert_allclose(found[[0, 3]], call(result, new.dropna()), equal_nan=False)
        reordered = new.assign(g=pd.Categorical(new["g"], ["c", "unused", "b", "a"]))
        assert_allclose(call(result, reordered), found)
        assert np.isnan(call(result, new.iloc[1:3])).all()
        assert len(call(result, new.iloc[:0])) == 0
        assert result.predict_interval(new).index.equals(new.index)
        with pytest.raises(rc.RegcompareError, match="no level 'd'"):
            call(result, {"x": [0], "g": ["d"]})


@every_call
def test_a_mean_that_the_data_do_not_determine_is_nan(call):
    data = simulated("poisson").assign(twice=lambda d: 2 * d["x"])
    data.loc[data["g"] == "c", "y"] = 0
    with pytest.warns(rc.RegcompareWarning):
        fit = rc.glm("y ~ x + twice + g", data, "poisson").fit()
    found = call(fit, {"x": [1, 1, 1], "twice": [2, 0, 2], "g": ["a", "a", "c"]})
    assert np.isfinite(found[0]).all()
    assert np.isnan(found[1:]).all()


def test_a_fresh_process_gives_the_same_answers(tmp_path):
    def shrunk(x):
        return np.tanh(x)

    model = rc.glm(
        "y ~ shrunk(x) * g + cr(z, df=3, constraints='center')", simulated("gamma"), "gamma"
    )
    results = [model.fit(), model.sample(draws=400, seed=1)]
    code = """[
        (r.predict(r.grid(x=3)), r.predict_interval(r.grid("g"), kind="observation"),
         r.simulate(draws=2, seed=1), r.effect("z"), r.pairwise("g", adjust="none"),
         r.tidy(standardize="refit"))
        for r in results
    ]"""
    (tmp_path / "in").write_bytes(pickle.dumps(results))
    script = f"import pickle\nresults = pickle.load(open('in', 'rb'))\nout = {code}\n"
    script += "open('out', 'wb').write(pickle.dumps(out))"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    there = pickle.loads((tmp_path / "out").read_bytes())
    for ours, theirs in zip(eval(code, {"results": results}), there, strict=True):
        for a, b in zip(ours, theirs, strict=True):
            assert_allclose(*(pd.DataFrame(x).select_dtypes("number") for x in (a, b)))

import numpy as np
import pandas as pd
import pytest
from derived import R, both, fitted, numbers, simulated
from numpy.testing import assert_allclose

import regcompare as rc


@pytest.mark.parametrize("case", R["groups"], ids=lambda c: f"{c['model']}-{c['factor']}")
def test_means_and_pairs_match_emmeans(case):
    fit = fitted(case["model"])
    assert_allclose(numbers(fit.group_means(case["factor"]))[:, :4], case["means"], rtol=1e-6)
    for adjust, expected in case["pairs"].items():
        found, expected = numbers(fit.pairwise(case["factor"], adjust=adjust)), np.array(expected)
        assert_allclose(found[:, [0, 1, 4]], expected[:, [0, 1, 4]], rtol=1e-6)
        # R's qtukey is good to four decimals, and its ptukey to about eight.
        assert_allclose((found - expected)[:, 2:4] / found[:, [1]], 0, atol=1e-4)
        assert_allclose(found[:, 5], expected[:, 5], rtol=1e-5, atol=1e-8)


def test_cells_are_the_observed_means_and_an_empty_one_is_nan(penguins):
    with pytest.warns(rc.RegcompareWarning):
        fit = rc.ols("body_mass_g ~ species * island", penguins, missing="drop").fit()
    found = fit.group_means(["species", "island"]).set_index("term")["estimate"].dropna()
    expected = penguins.groupby(["species", "island"])["body_mass_g"].mean()
    assert found.to_dict() == pytest.approx({", ".join(k): v for k, v in expected.items()})
    assert fit.group_means("species")["estimate"].isna().tolist() == [False, True, True]
    pairs = fit.pairwise(["species", "island"], adjust="bonferroni").dropna()
    plain = fit.pairwise(["species", "island"], adjust="none").dropna()
    assert_allclose(pairs["p_value"], np.minimum(10 * plain["p_value"], 1))


def test_a_posterior_is_not_adjusted():
    post = both("poisson")[1]
    found = post.pairwise("g", exponentiate=True)
    assert found["term"].tolist() == ["a / b", "a / c", "b / c"]
    expected = post.contrast(["-g[T.b]", "-g[T.c]", "g[T.b] - g[T.c]"], exponentiate=True)
    assert_allclose(numbers(found), numbers(expected))
    at_mean = post.predict_interval(post.grid("g", others="mean"))
    assert_allclose(post.group_means("g")[at_mean.columns], at_mean)


def test_many_factors_need_no_full_grid():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({f"f{i}": rng.choice(list("abcde"), 400) for i in range(20)})
    fit = rc.ols("y ~ " + " + ".join(data), data.assign(y=rng.normal(size=400))).fit()
    expected = fit.params.iloc[0] + fit.params.iloc[5:].sum() / 5
    assert fit.group_means("f0")["estimate"][0] == pytest.approx(expected)


def test_frequency_weights_are_repeated_rows():
    data = simulated("gaussian")
    weighted = rc.ols("y ~ g * x", data, freq_weights="w").fit()
    repeated = rc.ols("y ~ g * x", data.loc[data.index.repeat(data["w"])]).fit()
    assert_allclose(numbers(weighted.pairwise("g")), numbers(repeated.pairwise("g")))


def test_refusals():
    fit = both("gaussian")[0]
    with pytest.raises(rc.RegcompareError, match=r"C\(x\)"):
        fit.group_means("x")
    with pytest.raises(rc.RegcompareError, match="not a variable"):
        fit.group_means("h")
    with pytest.raises(rc.RegcompareError, match="'tukey'"):
        fit.pairwise("g", adjust="sidak")


def test_a_mean_is_unbounded_where_the_inverse_link_may_be_0():
    data = {"g": ["a"] * 6 + ["b"], "y": [0.1, 0.2, 3.0, 0.5, 1.0, 0.1, 2.0]}
    fit = rc.glm("y ~ g", data, "gamma", "inverse").fit()
    eta, mean = (fit.group_means("g", scale=scale).iloc[1] for scale in ("link", "response"))
    assert eta["conf_low"] < 0 < eta["estimate"]
    assert_allclose([mean["conf_low"], mean["conf_high"]], [1 / eta["conf_high"], np.inf])


def test_pairs_of_many_groups_are_the_differences_of_their_means():
    g = np.arange(1200) % 120
    data = pd.DataFrame({"g": g, "y": np.random.default_rng(0).normal(size=1200)})
    fit, means = rc.ols("y ~ C(g)", data).fit(), data.groupby("g")["y"].mean().to_numpy()
    a, b = np.triu_indices(120, 1)
    table = fit.pairwise("g")
    np.testing.assert_allclose(table["estimate"], means[a] - means[b], atol=1e-12)
    np.testing.assert_allclose(table["std_error"], fit.sigma * np.sqrt(2 / 10))
    with pytest.raises(rc.RegcompareError, match="up to 100 groups"):
        fit.pairwise("g", adjust="tukey")

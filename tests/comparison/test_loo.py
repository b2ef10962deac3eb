import numpy as np
import pytest
from checking import ALL_FLAT, R
from hypothesis import given
from hypothesis import strategies as st
from simulated import simulated

import regcompare as rc
from regcompare.comparison.loo import loo, stacking_weights


def test_differences_match_rstanarm(sat):
    models = {"crude": "sat ~ expend", "adjusted": "sat ~ expend + log(frac)"}
    table = loo(rc.compare(models, sat, priors=ALL_FLAT, seed=1))
    assert " ".join(table.columns) == "model elpd se p elpd_diff se_diff weight bad_k"
    assert table["model"].tolist() == list(models)
    for column, value in R["crude_less_adjusted"].items():
        assert table[column].tolist() == pytest.approx([value, 0], abs=0.3)
    assert table["weight"].tolist() == pytest.approx([0, 1], abs=0.01)


def test_stacking_matches_r():
    pointwise = np.array([case["elpd"] for case in R["psis"]])
    assert stacking_weights(pointwise, np.ones(30)) == pytest.approx(R["stacking"], abs=1e-5)


@given(st.integers(1, 8), st.sampled_from([1e-3, 1, 1000]), st.integers(0, 99))
def test_no_model_can_improve_the_stack(models, spread, seed):
    rng = np.random.default_rng(seed)
    pointwise, freq = spread * rng.normal(size=(models, 50)), rng.integers(1, 5, 50)
    weights, density = stacking_weights(pointwise, freq), np.exp(pointwise - pointwise.max(axis=0))
    assert weights.sum() == pytest.approx(1) and weights.min() >= 0
    # At the maximum, the slope towards each model is at most 0.
    assert np.average(density / (weights @ density), axis=1, weights=freq).max() < 1 + 1e-6


def test_frequency_weights_count_as_repeated_rows():
    data, models = simulated(60), ["y ~ x", "y ~ z"]
    short = loo(rc.compare(models, data, freq_weights="w", seed=1))
    long = loo(rc.compare(models, data.loc[data.index.repeat(data["w"])], seed=1))
    np.testing.assert_allclose(short.iloc[:, 1:], long.iloc[:, 1:], atol=0.2)


def test_families_of_one_outcome_can_be_ranked():
    data = simulated()
    families = ("poisson", "negative_binomial")
    posteriors = {x: rc.glm("spread ~ x + z", data, x).sample(seed=1) for x in families}
    table = loo(rc.compare(posteriors)).set_index("model")
    assert table.loc["poisson", "elpd_diff"] < -2 * table.loc["poisson", "se_diff"]


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["cost ~ z", "log(cost) ~ z"], {}, "different outcomes"),
        (["y ~ z", "y ~ x"], {"rows": "each", "missing": "drop"}, "different rows"),
        (["y ~ z"], {"method": "frequentist"}, "needs a posterior"),
    ],
)
def test_refuses_what_cannot_be_ranked(models, options, message):
    data = simulated()
    data.loc[0, "x"] = np.nan
    cmp = rc.compare(models, data, **options)
    with pytest.raises(rc.RegcompareError, match=message):
        loo(cmp)

import pickle

import numpy as np
import pandas as pd
import pytest
from checking import ALL_FLAT, unconverged
from scipy import optimize, stats

import regcompare as rc
from regcompare.errors import ConvergenceWarning


@pytest.fixture(scope="module")
def model():
    return rc.ols("sat ~ expend", rc.datasets.load("sat"))


@pytest.fixture(scope="module")
def post(model):
    return model.sample(priors=ALL_FLAT, seed=1)


@pytest.fixture(scope="module")
def slope(model):
    """The slope's exact posterior under flat priors."""
    fit = model.fit()
    return stats.t(47, fit.params["expend"], fit.bse["expend"] * np.sqrt(48 / 47))


def test_summary_matches_the_closed_form(post, slope):
    summary = post.summary(level=0.9)
    row = summary.tables[0].loc["expend"]
    mad_sd = (slope.ppf(0.75) - slope.median()) / stats.norm.ppf(0.75)
    expected = [slope.mean(), slope.std(), slope.median(), mad_sd, *slope.interval(0.9)]
    assert row.tolist()[:6] == pytest.approx(expected, abs=0.12 * slope.std())
    assert list(row.index[6:]) == ["r_hat", "ess_bulk", "ess_tail", "histogram"]
    assert row["histogram"][4] == "█" and row["histogram"][0] == "▁"
    assert "90%, equal-tailed" in summary and "Flat()" in summary
    assert "<table" in post._repr_html_()


def test_hdi_is_the_shortest_interval_of_a_skewed_distribution():
    data = pd.DataFrame({"y": [0, 1, 0, 2]})
    model = rc.glm("y ~ 1", data, "poisson", link="identity")
    post = model.sample_prior(priors={"Intercept": rc.Gamma(4, 5)}, draws=16000, seed=1)
    exact = stats.gamma(4, scale=1 / 5)
    below = optimize.minimize_scalar(lambda a: exact.ppf(a + 0.9) - exact.ppf(a), bounds=(0, 0.1)).x
    found = post.conf_int(level=0.9, method="hdi").iloc[0].tolist()
    assert found == pytest.approx(exact.ppf([below, below + 0.9]), abs=0.04)
    assert post.conf_int(alpha=0.1).iloc[0].tolist() == pytest.approx(exact.interval(0.9), abs=0.04)
    assert post.summary(level=0.9, method="hdi").tables[0].iloc[0, 4:6].tolist() == found
    with pytest.raises(rc.RegcompareError, match="hdi"):
        post.conf_int(method="profile")


def test_probability(post, slope):
    assert post.probability("expend > -15") == pytest.approx(slope.sf(-15), abs=0.025)
    inside = slope.cdf(25) - slope.cdf(-25)
    assert post.probability("abs(expend) < 25") == pytest.approx(inside, abs=0.025)
    assert post.probability("sigma > 70") == (post.draws["sigma"] > 70).mean()
    with pytest.raises(rc.RegcompareError, match="expend > 0"):
        post.probability("expend")


def test_priors_are_those_in_force(model):
    post = model.sample(priors={"expend": rc.Normal(0, 5)}, draws=400, seed=1)
    assert post.priors["expend"] == rc.Normal(0, 5)
    assert isinstance(post.priors["sigma"], rc.Exponential)


@pytest.mark.parametrize(
    "call",
    [
        lambda post: post.tidy(),
        lambda post: post.params,
        lambda post: post.conf_int(),
        lambda post: post.cov_params(),
        lambda post: post.contrast("2 * expend"),
        lambda post: post.probability("expend > 0"),
        lambda post: post.r2(),
        lambda post: post.effect("expend"),
        lambda post: post.predict_interval(),
        lambda post: post.loo(),
        lambda post: post.predictive_check(),
        lambda post: post.prior_sensitivity(),
    ],
)
def test_every_table_of_an_unconverged_posterior_warns(post, call):
    with pytest.warns(ConvergenceWarning, match="R-hat is up to 1.500"):
        call(unconverged(post))


def test_an_unconverged_summary_says_so_first(post):
    assert "NOT CONVERGED" in repr(unconverged(post)).splitlines()[0]


def test_each_kind_is_named_and_refuses_what_makes_no_sense(model):
    prior, laplace = model.sample_prior(seed=1), model.laplace(seed=1)
    for result, title in ((prior, "Prior"), (laplace, "Laplace approximation")):
        assert repr(result).startswith(title) and "r_hat" not in repr(result)
        with pytest.raises(rc.RegcompareError, match="no chains"):
            result.diagnostics()
    for call in (prior.loo, prior.prior_sensitivity):
        with pytest.raises(rc.RegcompareError, match="needs a posterior"):
            call()
    assert "approximation" in repr(laplace.loo())
    assert prior.r2().between(0, 1).all()


def test_survives_pickling(post):
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(post)).tidy(), post.tidy())

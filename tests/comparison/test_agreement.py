import numpy as np
import pandas as pd
import pytest
from checking import FLAT, unconverged
from scipy import special
from simulated import simulated

import regcompare as rc
from regcompare.comparison import Comparison
from regcompare.comparison.agreement import agreement
from regcompare.errors import ConvergenceWarning


def test_default_priors_agree_with_the_fit(sat):
    cmp = rc.compare({"a": "sat ~ expend", "b": "sat ~ expend + log(frac)"}, sat, seed=1)
    table = agreement(cmp)
    assert " ".join(table.columns) == "model term shift width_ratio prior_sensitivity note"
    assert set(table["note"]) == {"They agree."} and len(table) == 5
    assert agreement(cmp, "frac")[["model", "term"]].to_numpy().tolist() == [["b", "log(frac)"]]


@pytest.mark.parametrize("prior", [rc.Normal(0, 3), rc.Normal(0, 1e-4), rc.Uniform(0, 100)])
def test_a_prior_that_pulls_is_blamed(sat, prior):
    cmp = rc.compare(["sat ~ expend"], sat, priors={"expend": prior}, seed=1)
    row, (fit, post) = agreement(cmp, "expend").iloc[0], (x for _, x in cmp.results())
    assert row["shift"] == pytest.approx(((post.params - fit.params) / fit.bse)["expend"])
    assert row["note"].startswith("The prior pulls it")
    assert row["note"].endswith("SE up. The prior makes the interval narrower.")


def test_skew_is_blamed_under_a_flat_prior():
    # After two events the rate is Gamma(2), whose log has mean digamma(2). The SE is 1 / sqrt(2).
    data = pd.DataFrame({"y": [2, 0, 0]})
    cmp = rc.compare(["y ~ 1"], data, family="poisson", priors=FLAT, seed=1)
    row = agreement(cmp).iloc[0]
    assert row["shift"] == pytest.approx((special.digamma(2) - np.log(2)) * np.sqrt(2), abs=0.07)
    assert "skewed" in row["note"] and "prior" not in row["note"]


@pytest.mark.filterwarnings("ignore::regcompare.errors.RegcompareWarning")
def test_what_the_data_cannot_estimate_rests_on_the_prior():
    data = simulated().assign(event=lambda d: d["event"] * (d["g"] != "c"))
    table = agreement(rc.compare(["event ~ x + g"], data, family="binomial", seed=1))
    row = table.set_index("term").loc["g[T.c]"]
    assert np.isnan(row["shift"]) and "rests on the prior" in row["note"]


def test_robust_errors_explain_a_difference_in_width():
    data = simulated(300).eval("y = y * x**2")
    cmp = rc.compare(["y ~ x"], data, cov_type="HC3", method="both", seed=1)
    assert "robust" in agreement(cmp, "x")["note"][0]


def test_an_unconverged_posterior_is_not_interpreted(sat):
    model = rc.ols("sat ~ expend", sat)
    cmp = Comparison(["m"], {"m": model.fit()}, {"m": unconverged(model.sample(seed=1))})
    with pytest.warns(ConvergenceWarning, match="^m: "):
        assert agreement(cmp)["note"].str.contains("not converged").all()


def test_needs_both_methods(sat):
    with pytest.raises(rc.RegcompareError, match="method='both'"):
        agreement(rc.compare(["sat ~ expend"], sat, method="frequentist"))

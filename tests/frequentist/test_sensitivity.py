import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regcompare as rc
from regcompare.frequentist.sensitivity import slope_of

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "change.json").read_text())
LINEAR = ["partial_r2", "robustness_value", "robustness_value_alpha"]


@pytest.mark.parametrize("case", REFERENCE["sensitivity"])
def test_values_and_bounds_match_pysensemakr(case):
    fit = rc.ols(case["formula"], rc.datasets.load(case["data"]), missing="drop").fit()
    found = fit.sensitivity(case["term"], q=case["q"], level=case["level"])
    assert found[LINEAR].tolist() == pytest.approx([case[name] for name in LINEAR], rel=1e-9)
    assert np.isnan(found["e_value"])
    bounds = fit.sensitivity_bounds(case["term"], case["benchmark"], kd=case["kd"], ky=case["ky"])
    for name, expected in case["bounds"].items():
        assert bounds[name].tolist() == pytest.approx(expected, rel=1e-8)


def test_a_real_confounder_of_known_strength_gives_the_adjusted_fit(sat):
    def fit(formula):
        return rc.ols(formula, sat, weights="ratio").fit()

    full = fit("sat ~ expend + salary + frac")
    r2_term = fit("expend ~ salary + frac").sensitivity("frac")["partial_r2"]
    r2_outcome = full.sensitivity("frac")["partial_r2"]
    short = fit("sat ~ expend + salary")
    estimate, error = slope_of(short, "expend").adjusted(r2_term, r2_outcome)
    moved = abs(full.params["expend"] - short.params["expend"])
    assert abs(estimate - short.params["expend"]) == pytest.approx(moved)
    assert error == pytest.approx(full.bse["expend"])


def test_robust_errors_leave_the_algebra_and_blank_the_inference(sat):
    model = rc.ols("sat ~ expend + frac + ratio", sat)
    plain, robust = model.fit(), model.fit(cov_type="HC3")
    a, b = plain.sensitivity("expend"), robust.sensitivity("expend")
    assert a[:2].tolist() == pytest.approx(b[:2].tolist()) and np.isnan(b["robustness_value_alpha"])
    bounds = robust.sensitivity_bounds("expend", "ratio")
    assert bounds["estimate"].notna().all() and bounds["conf_low"].isna().all()


def table(exposed, unexposed, n=1000):
    counts = [exposed, n - exposed, unexposed, n - unexposed]
    return pd.DataFrame({"x": [1, 1, 0, 0], "y": [1, 0, 1, 0], "n": counts})


def e_values(data, link, **options):
    fit = rc.glm("y ~ x", data, "binomial", link, freq_weights="n").fit()
    return fit.sensitivity("x", **options)[["e_value", "e_value_limit"]].tolist()


def bias_factor(e):
    """The most that a confounder with risk ratio e to both can make of a null effect."""
    return e * e / (2 * e - 1)


@pytest.mark.parametrize("counts", [(390, 100), (100, 390)])
def test_a_confounder_as_strong_as_the_e_value_explains_the_risk_ratio(counts):
    estimate, limit = e_values(table(*counts), "log")
    error = np.sqrt(1 / 390 + 1 / 100 - 2 / 1000)
    assert bias_factor(estimate) == pytest.approx(3.9)
    assert bias_factor(limit) == pytest.approx(3.9 * np.exp(-1.959964 * error))
    assert bias_factor(e_values(table(*counts), "log", q=0.5)[0]) == pytest.approx(np.sqrt(3.9))


def test_odds_and_hazard_ratios_of_common_outcomes_become_risk_ratios_first():
    # With risks of 0.6 and 0.4, the root of the odds ratio is the risk ratio exactly.
    assert bias_factor(e_values(table(600, 400), "logit")[0]) == pytest.approx(1.5)
    assert bias_factor(e_values(table(600, 400), "cloglog")[0]) == pytest.approx(1.5, rel=0.01)
    assert bias_factor(e_values(table(600, 400), "logit", rare=True)[0]) == pytest.approx(2.25)
    estimate, limit = e_values(table(24, 20), "logit")
    assert (bias_factor(estimate), limit) == (pytest.approx(24 * 980 / (20 * 976)), 1.0)


def test_an_impossible_multiple_is_nan_and_warns(sat):
    fit = rc.ols("sat ~ expend + frac", sat).fit()
    with pytest.warns(rc.RegcompareWarning, match="no confounder can be 1.85"):
        bounds = fit.sensitivity_bounds("expend", "frac")
    assert bounds["estimate"].isna().tolist() == [False, True, True]
    assert bounds["r2_outcome"][0] == 1


def test_refusals(nhefs):
    fit = rc.ols("wt71 ~ age + C(exercise)", nhefs).fit()
    probit = rc.glm("death ~ age + sex", nhefs, "binomial", "probit").fit()
    cases = {
        "several columns": lambda: fit.sensitivity("exercise"),
        "not in the model": lambda: fit.sensitivity("sex"),
        "not an effect": lambda: fit.sensitivity("Intercept"),
        "q=0 must": lambda: fit.sensitivity("age", q=0),
        "another term": lambda: fit.sensitivity_bounds("age", "age"),
        "kd=-1 must": lambda: fit.sensitivity_bounds("age", "exercise", kd=-1),
        "same length": lambda: fit.sensitivity_bounds("age", "exercise", ky=[1, 2]),
        "probit link": lambda: probit.sensitivity("age"),
        "least squares alone": lambda: probit.sensitivity_bounds("age", "sex"),
    }
    for message, call in cases.items():
        with pytest.raises(rc.RegcompareError, match=message):
            call()

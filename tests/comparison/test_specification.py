import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import regcompare as rc


def simulated(n=90, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(n, 4)), columns=["a", "b", "u", "e"])
    data = data.assign(x=data["a"] + data["u"], g=random.choice(list("pqr"), n))
    data = data.assign(y=data.eval("x + a - b + e"), w=random.uniform(0.5, 2, n))
    return data.assign(count=random.poisson(np.exp(0.2 * data["x"])))


def check(curve, formula, fit):
    for row in curve.tidy().itertuples():
        expected = fit(" + ".join(filter(None, [formula, row.covariates])))
        found = [row.estimate, row.std_error, row.p_value, row.conf_low]
        wanted = [expected.params, expected.bse, expected.pvalues, expected.conf_int()[0]]
        assert found == pytest.approx([each[curve.term] for each in wanted], rel=1e-6)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize(
    ("formula", "term", "covariates"),
    [
        ("y ~ x", None, ["a", "g", "b + I(b**2)"]),
        ("y ~ x", "x", ["a", "g", "g:a"]),  # the coding of g:a depends on its company
        ("y ~ 0 + x", "x", ["a", "b", "I(a - b)"]),  # the last adds nothing to the other two
        ("y ~ g + u", "g[T.r]", ["a", "b"]),
        ("y ~ u", "Intercept", ["a", "b"]),
    ],
)
def test_every_subset_equals_its_own_weighted_fit(formula, term, covariates):
    data = simulated()
    curve = rc.specification_curve(formula, data, covariates=covariates, term=term, weights="w")
    assert len(curve.included.drop_duplicates()) == 2 ** len(covariates)
    check(curve, formula, lambda text: smf.wls(text, data, weights=data["w"]).fit())


def test_robust_errors_and_other_families_are_refitted():
    data, covariates = simulated(), ["a", "g"]
    curve = rc.specification_curve("y ~ x", data, covariates, cov_type="HC3")
    check(curve, "y ~ x", lambda text: smf.ols(text, data).fit(cov_type="HC3", use_t=True))
    curve = rc.specification_curve(
        "count ~ x", data, covariates, family="poisson", exposure="w", cov_type="HC0"
    )
    poisson = {"family": sm.families.Poisson(), "exposure": data["w"]}
    check(curve, "count ~ x", lambda t: smf.glm(t, data, **poisson).fit(cov_type="HC0", tol=1e-12))
    np.testing.assert_allclose(
        curve.tidy(exponentiate=True)["estimate"], np.exp(curve.tidy()["estimate"])
    )


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([1e-9, 1e9]))
def test_origin_and_units_of_covariates_do_not_matter(seed, unit):
    data = simulated(30, seed)
    other = data.assign(a=data["a"] * unit, b=data["b"] + 3e7, x=data["x"] + 3e7)[::-1]
    a, b = (rc.specification_curve("y ~ x", d, ["a", "b"]).tidy() for d in (data, other))
    pd.testing.assert_frame_equal(a, b, rtol=1e-5)


def test_all_specifications_share_the_complete_rows():
    data = simulated().assign(b=lambda d: d["b"].where(d.index >= 10))
    with pytest.warns(rc.MissingDataWarning):
        curve = rc.specification_curve("y ~ x", data, {"first": "a", "second": "b"})
    assert curve.nobs == 80
    assert curve.tidy()["covariates"].tolist() == ["", "first", "second", "first + second"]
    assert curve.tidy()["estimate"][0] == pytest.approx(
        smf.ols("y ~ x", data[10:]).fit().params["x"]
    )
    assert "median with" in repr(curve)


@pytest.mark.parametrize("cov_type", [None, "HC1"])
def test_subsets_that_determine_the_term_are_nan(cov_type):
    with pytest.warns(rc.EstimabilityWarning, match="1 of 4"):
        curve = rc.specification_curve("y ~ x", simulated(), ["a", "u"], cov_type=cov_type)
    assert curve.tidy()["estimate"].isna().tolist() == [False, False, False, True]


def test_too_many_subsets_are_refused_or_sampled():
    names = [f"z{j}" for j in range(70)]
    data = simulated(150).join(
        pd.DataFrame(np.random.default_rng(1).normal(size=(150, 70)), columns=names)
    )
    with pytest.raises(rc.RegcompareError, match="131,072 subsets.*subsets=1000"):
        rc.specification_curve("y ~ x", data, names[:17])
    curve, again = (rc.specification_curve("y ~ x", data, names, subsets=3, seed=4) for _ in "ab")
    assert curve.included.equals(again.included) and len(curve.included) == 3
    check(curve, "y ~ x", lambda text: smf.ols(text, data).fit())
    nearly_all = rc.specification_curve("y ~ x", data, names[:4], subsets=15, seed=1)
    assert len(nearly_all.included.drop_duplicates()) == 15


def test_a_covariate_that_changes_the_meaning_of_the_term_warns():
    with pytest.warns(rc.RegcompareWarning, match="not its whole effect"):
        rc.specification_curve("y ~ x", simulated(), ["x:g"])


@pytest.mark.parametrize(
    ("formula", "covariates", "options", "message"),
    [
        ("y ~ x", "a", {}, "must be a list"),
        ("y ~ x", [], {}, "must be a list"),
        ("y ~ x", ["a", "a"], {}, "repeats"),
        ("y ~ x + a", ["a"], {"term": "x"}, "in the formula already"),
        ("y ~ x + b", ["a"], {}, "Pass term="),
        ("y ~ g", ["a"], {"term": "g"}, "one coefficient"),
        ("y ~ x", ["a"], {"term": "a"}, "No model has"),
        ("y ~ x", ["a - 1"], {}, "removes or recodes"),
        ("y ~ x", ["a"], {"subsets": 0.5}, "whole number"),
    ],
)
def test_refusals(formula, covariates, options, message):
    with pytest.raises(rc.RegcompareError, match=message):
        rc.specification_curve(formula, simulated(), covariates, **options)

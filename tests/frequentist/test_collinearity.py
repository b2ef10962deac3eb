import numpy as np
import pytest
from r_fits import SIM, aliased, fit_like, r_cases, separated
from shared import cases, fit_of

import regcompare as rc


@cases("frequentist")
def test_reference_cases(case):
    fit = fit_of(case)
    if "vif" in case:
        assert fit.vif()["vif"].to_dict() == pytest.approx(case["vif"], rel=1e-6)
    if "partial_r" in case:
        found = fit.partial_correlations()["partial"].to_dict()
        assert found == pytest.approx(case["partial_r"], rel=1e-6)
    assert fit.nobs == case["nobs"]


@r_cases("vif")
def test_vif_matches_car(case):
    assert fit_like(case).vif()["vif"].to_dict() == pytest.approx(case["vif"], rel=1e-6)


def test_vif_of_aliased_separated_and_lone_terms():
    table, clean = aliased().vif(), rc.ols("y ~ x + z + g + w", SIM).fit().vif()
    assert np.isinf(table.loc[["x", "z", "both"], "vif"]).all()
    np.testing.assert_allclose(table.loc[["g", "w"]], clean.loc[["g", "w"]])
    assert list(separated().vif()["vif"].isna()) == [False, True, False]
    assert rc.ols("y ~ g", SIM).fit().vif().loc["g"].tolist() == pytest.approx([1, 2])
    assert rc.ols("y ~ 1", SIM).fit().vif().empty
    with pytest.warns(rc.RegcompareWarning, match="Without an intercept"):
        rc.ols("y ~ 0 + g + x", SIM).fit().vif()


def test_correlations_are_those_of_weighted_residuals():
    options = {"weights": "w", "freq_weights": "f"}
    found = rc.ols("y ~ x + g + z", SIM, offset="o", **options).fit().partial_correlations()
    y, x = SIM["y"] - SIM["o"], SIM["x"]
    ey, ex = (rc.ols(f"{v} ~ g + z", SIM, **options).fit().resid for v in ("I(y - o)", "x"))
    C = np.cov([y, x, ey, ex], aweights=SIM["w"], fweights=SIM["f"])
    C /= np.sqrt(np.outer(C.diagonal(), C.diagonal()))
    assert list(found.loc["x"]) == pytest.approx([C[0, 1], C[2, 3], C[0, 3]])


def test_collinear_and_constant_columns_have_no_partial_correlation():
    table = aliased().partial_correlations()
    assert table.loc[["x", "z", "both"], "partial"].isna().all()
    assert table["zero_order"].notna().all()
    with pytest.warns(rc.EstimabilityWarning):
        fit = rc.ols("y ~ x + k", SIM.assign(k=0.1)).fit()
    assert fit.partial_correlations().loc["k"].isna().all()
    assert fit.variance_partition().loc["k"].tolist() == pytest.approx([0] * 4)


@pytest.mark.parametrize("method", ["partial_correlations", "variance_partition"])
def test_models_without_an_r_squared_are_refused(method):
    with pytest.raises(rc.RegcompareError, match="needs least squares"):
        getattr(rc.glm("event ~ x", SIM, "binomial").fit(), method)()
    with pytest.raises(rc.RegcompareError, match="needs an intercept"):
        getattr(rc.ols("y ~ 0 + x", SIM).fit(), method)()

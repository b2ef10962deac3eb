import numpy as np
import pytest
import statsmodels.formula.api as smf
from r_fits import SIM, R, aliased, separated
from scipy import stats

import regcompare as rc


@pytest.fixture
def fit():
    return rc.ols("y ~ x + h + z", SIM).fit()


def test_f_test_matches_car(fit):
    found = fit.f_test("x + 2 * z = 0.5, h[T.v] = 0")
    assert [found.fvalue, found.pvalue] == pytest.approx(R["other"]["hypothesis"])
    assert (found.df_num, found.df_denom) == (2, 86)


@pytest.mark.parametrize(
    "given", ["x = z", "x = 1, z = 2", ["x", "h[T.v] = z"], np.eye(4)[1:], (np.eye(4)[2:], [1, 2])]
)
def test_results_have_the_spelling_and_attributes_of_statsmodels(given):
    ours = rc.ols("y ~ x + h + z", SIM).fit(cov_type="HC3")
    theirs = smf.ols("y ~ x + h + z", SIM).fit(cov_type="HC3", use_t=True)
    a, b = ours.t_test(given), theirs.t_test(given)
    np.testing.assert_allclose(a.summary_frame(), b.summary_frame())
    assert "P>|t|" in str(a.summary())
    a, b = ours.f_test(given), theirs.f_test(given)
    assert (a.fvalue, a.pvalue, a.df_num) == pytest.approx((b.fvalue, b.pvalue, b.df_num))


def test_a_glm_uses_the_normal_and_chi_square():
    fit = rc.glm("event ~ x + z", SIM, "binomial").fit()
    assert fit.t_test("x").pvalue == pytest.approx(fit.pvalues["x"])
    np.testing.assert_allclose(fit.t_test("x").conf_int(), fit.conf_int().loc[["x"]])
    joint = fit.f_test("x = z = 0")
    assert joint.fvalue == pytest.approx(fit.fvalue)
    assert joint.pvalue == pytest.approx(stats.chi2.sf(2 * joint.fvalue, 2))
    assert "df_num=2" in str(joint)


def test_implied_hypotheses_do_not_count_and_contradictions_are_refused(fit):
    found = fit.f_test("x = z, z = h[T.v], x = h[T.v]")
    assert (found.df_num, found.fvalue) == (2, pytest.approx(fit.f_test("x = z = h[T.v]").fvalue))
    with pytest.raises(rc.RegcompareError, match="contradict"):
        fit.f_test("x = 0, x = 1")


def test_a_cubic_in_the_year_loses_no_digits():
    data = SIM.assign(year=2000 + SIM["site"])
    raw = rc.ols("y ~ year + I(year**2) + I(year**3)", data)
    with pytest.warns(rc.EstimabilityWarning, match="Nearly collinear"):
        raw = raw.fit()
    centred = rc.ols("y ~ site + I(site**2) + I(site**3)", data).fit()
    assert raw.f_test(np.eye(4)[1:]).fvalue == pytest.approx(centred.fvalue, rel=1e-5)


def test_what_the_data_cannot_test_is_nan_with_a_warning():
    for fit, bad, good in [(separated(), "g[T.c]", "x"), (aliased(), "x", "x - z")]:
        assert np.isfinite([fit.t_test(good).pvalue, fit.f_test(good).pvalue]).all()
        for test in (fit.t_test, fit.f_test):
            with pytest.warns(rc.EstimabilityWarning, match="cannot test"):
                assert np.isnan(test(bad).pvalue)
    with pytest.warns(rc.RegcompareWarning, match="only 2 clusters"):
        fit = rc.ols("y ~ x + z", SIM, cluster="h").fit()
    with pytest.warns(rc.EstimabilityWarning, match="too few clusters"):
        assert np.isnan(fit.f_test("x, z").fvalue)

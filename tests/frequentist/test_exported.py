import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from r_fits import SIM, aliased, fit_like, r_cases, separated

import regcompare as rc


@r_cases(among=["cases"])
def test_the_result_has_the_estimates_and_errors_of_r(case):
    for cov_type in [None, "cluster" if "cluster" in case["errors"] else "HC3"]:
        fit = fit_like(case, cov_type)
        result = fit.to_statsmodels()
        assert result.params.to_dict() == pytest.approx(case["estimate"], rel=1e-6)
        assert result.bse.to_dict() == pytest.approx(case["errors"][fit.cov_type], rel=1e-6)
        np.testing.assert_allclose(result.conf_int(), fit.conf_int())
        np.testing.assert_allclose(result.pvalues, fit.pvalues, atol=1e-300)
    np.testing.assert_allclose(result.fittedvalues, fit.fittedvalues)


@pytest.mark.parametrize(("outcome", "family"), [("y", "gaussian"), ("yes + no", "binomial")])
def test_it_predicts_from_a_frame_also_after_pickling(outcome, family):
    formula = f"{outcome} ~ standardize(x) * C(g, MostFrequent) + log(w) + bs(z, df=4)"
    fit = rc.glm(formula, SIM, family).fit()
    new = SIM.iloc[[8, 3, 5]].assign(x=[0.5, np.nan, 2])
    result = fit.to_statsmodels()
    assert result.llf == pytest.approx(fit.llf)
    assert "standardize(x)" in str(result.summary())
    for each in (result, pickle.loads(pickle.dumps(result))):
        np.testing.assert_allclose(each.predict(new), fit.predict(new))
    np.testing.assert_allclose(result.get_prediction(SIM).predicted_mean, fit.predict())
    leverage = result.get_influence().hat_matrix_diag
    np.testing.assert_allclose(leverage, fit.influence()["leverage"])


def test_an_exposure_is_passed_to_predict_as_in_statsmodels():
    fit = rc.glm("count ~ x + z + g", SIM, "poisson", exposure="t").fit()
    found = fit.to_statsmodels().predict(SIM[["x", "z", "g"]], exposure=SIM["t"])
    np.testing.assert_allclose(found, fit.predict())
    assert "Poisson" in str(fit.to_statsmodels().summary())
    with pytest.raises(rc.RegcompareError, match="pass offset= or exposure="):
        fit.to_statsmodels().predict(SIM)


def test_anova_lm_sees_the_terms_and_their_margins():
    fit = rc.ols("y ~ g * x + z", SIM).fit()
    ours, theirs = fit.anova()["statistic"][:4], sm.stats.anova_lm(fit.to_statsmodels(), typ=2)
    np.testing.assert_allclose(theirs["F"][ours.index], ours)


def test_aliased_columns_are_left_out_and_unix_times_keep_their_slope():
    fit = aliased()
    np.testing.assert_allclose(fit.to_statsmodels().bse, fit.bse.dropna())
    fit = rc.ols("y ~ time", SIM.assign(time=1.7e9 + SIM["x"])).fit()
    np.testing.assert_allclose(fit.to_statsmodels().tvalues, fit.tvalues)


def test_what_statsmodels_cannot_hold_is_refused():
    with pytest.raises(rc.RegcompareError, match="separation"):
        separated().to_statsmodels()
    with pytest.raises(rc.RegcompareError, match="student_t"):
        rc.glm("heavy ~ x", SIM, "student_t").fit().to_statsmodels()

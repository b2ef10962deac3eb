import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from r_fits import SIM

import regcompare as rc
from regcompare.frequentist import from_statsmodels, is_statsmodels

families, links = sm.families, sm.families.links
X = sm.add_constant(SIM[["x", "z"]].rename(columns={"x": "my x"}), prepend=False)
GAPS = SIM.assign(x=SIM["x"].mask(SIM.index % 9 == 0)).set_index("site", drop=False)
QUIET = {"disp": 0, "maxiter": 200}

MODELS = {
    "ols": lambda: smf.ols("y ~ x * g + np.log(w) + C(f)", SIM),
    "wls": lambda: smf.wls("y ~ x + g", SIM, weights=1 / SIM["w"]),
    "arrays": lambda: sm.OLS(SIM["y"].to_numpy(), X.to_numpy()),
    "frames": lambda: sm.WLS(SIM["y"], X, SIM["w"]),
    "no_intercept": lambda: sm.OLS(SIM["y"], SIM[["x", "w"]]),
    "logit": lambda: smf.logit("event ~ x + g", SIM, offset=SIM["o"]),
    "probit": lambda: smf.probit("event ~ x + g", SIM),
    "poisson": lambda: smf.poisson("count ~ x + z + g", SIM, exposure=SIM["t"]),
    "negative_binomial": lambda: smf.negativebinomial("over ~ x + g", SIM, exposure=SIM["t"]),
    "trials": lambda: smf.glm("yes + no ~ x", SIM, family=families.Binomial(links.CLogLog())),
    "trials_in_arrays": lambda: sm.GLM(SIM[["yes", "no"]], X, families.Binomial()),
    "gamma": lambda: smf.glm(
        "size ~ x", SIM, family=families.Gamma(links.Log()), var_weights=SIM["w"], offset=SIM["o"]
    ),
}


def fitted(model, **options):
    return model.fit(**options, **({} if isinstance(model, sm.WLS | sm.GLM) else QUIET))


def assert_same(fit, result):
    k = len(fit.params)
    order = np.argsort(np.asarray(result.params)[:k])
    ours = fit.tidy().sort_values("estimate")
    np.testing.assert_allclose(ours["estimate"], np.asarray(result.params)[order], atol=1e-4)
    np.testing.assert_allclose(ours["std_error"], np.asarray(result.bse)[order], rtol=1e-4)


@pytest.mark.filterwarnings("ignore:cov_type not fully", "ignore:Keyword arguments have")
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0", "cluster"])
@pytest.mark.parametrize("name", MODELS)
def test_estimates_and_errors_carry_over(name, cov_type):
    groups = {"groups": SIM["site"]} if cov_type == "cluster" else None
    result = fitted(MODELS[name](), cov_type=cov_type, cov_kwds=groups)
    fit = from_statsmodels(result)
    assert is_statsmodels(result)
    assert not is_statsmodels(fit)
    assert fit.cov_type == cov_type
    assert_same(fit, result)


@pytest.mark.parametrize("data", [GAPS, GAPS.reset_index(drop=True).iloc[::-1]])
def test_dropped_rows_stay_dropped_and_new_rows_use_their_exposure(data):
    result = smf.glm("count ~ x + z + g", data, family=families.Poisson(), exposure=data["t"]).fit()
    fit = from_statsmodels(result)
    assert fit.nobs == 80
    np.testing.assert_allclose(fit.predict(SIM), result.predict(SIM, exposure=SIM["t"]))


def test_frequency_and_sampling_weights():
    logit = {"formula": "event ~ x", "data": SIM, "family": families.Binomial()}
    result = smf.glm(**logit, freq_weights=SIM["f"]).fit()
    assert from_statsmodels(result).nobs == SIM["f"].sum()
    result = smf.glm(**logit, var_weights=SIM["w"]).fit(cov_type="HC0")
    assert_same(from_statsmodels(result), result)


def test_hc3_is_real_for_least_squares_and_named_hc0_otherwise():
    result = smf.ols("y ~ x", SIM).fit().get_robustcov_results("HC3")
    assert_same(from_statsmodels(result), result)
    with pytest.warns(rc.RegcompareWarning, match="HC0 under another name"):
        assert from_statsmodels(fitted(MODELS["logit"](), cov_type="HC3")).cov_type == "HC0"


def edited():
    data = SIM.copy()
    result = smf.ols("y ~ x", data).fit()
    data.loc[0, "x"] = 9.0
    return result


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: smf.ols("y ~ x", SIM), "not OLS"),
        (lambda: smf.rlm("y ~ x", SIM).fit(), "not RLM"),
        (lambda: smf.gee("y ~ x", "site", SIM).fit(), "not GEE"),
        (lambda: smf.ols("y ~ x", SIM).fit_regularized(alpha=1), "only the result of fit"),
        (lambda: smf.ols("y ~ x", SIM).fit(cov_type="HAC", cov_kwds={"maxlags": 2}), "HAC"),
        (lambda: smf.ols("y ~ standardize(x)", SIM).fit(), "divided by n"),
        (edited, "edited"),
        (lambda: smf.ols("y ~ I(x > 0)", GAPS).fit(), "kept rows where 'x' is missing"),
        (lambda: smf.glm("I(y > 5) ~ x", SIM, family=families.Binomial()).fit(), "first level"),
        (lambda: smf.logit("event ~ x", SIM).fit_regularized(alpha=3, disp=0), "penalised"),
        (
            lambda: smf.glm("over ~ x", SIM, family=families.NegativeBinomial(alpha=2)).fit(),
            "alpha",
        ),
        (lambda: fitted(smf.negativebinomial("over ~ x", SIM, loglike_method="nb1")), "nb1"),
        (lambda: smf.glm("y ~ x", SIM).fit(scale=5.0), "scale="),
        (lambda: smf.glm("size ~ x", SIM, family=families.Tweedie()).fit(), "Tweedie"),
    ],
)
def test_what_cannot_be_carried_over_is_refused(make, message):
    with pytest.raises(rc.RegcompareError, match=message):
        from_statsmodels(make())


def test_a_comparison_takes_finished_results():
    small, large = (smf.ols(f"y ~ {right}", GAPS.dropna()).fit() for right in ("x", "x + g"))
    found = rc.compare([small, large]).anova()["statistic"][0]
    assert found == pytest.approx(large.compare_f_test(small)[0])

"""Hard designs and hard likelihoods: right, or marked as not estimable, or refused."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from simulated import OUTCOMES, assert_same, simulated

import regcompare as rc

pytestmark = pytest.mark.filterwarnings("ignore:The counts are overdispersed")
families = st.sampled_from(list(OUTCOMES))


def fit(family, rhs, data, **options):
    return rc.glm(f"{OUTCOMES[family]} ~ {rhs}", data, family).fit(**options)


@given(families, st.integers(0, 1000))
def test_row_order_changes_nothing(family, seed):
    data = simulated()
    shuffled = data.sample(frac=1, random_state=seed)
    assert_same(fit(family, "x * g", shuffled), fit(family, "x * g", data), rtol=1e-7)


@given(families, st.integers(-9, 9), st.sampled_from([0, 3e7, 1.7e9]), st.sampled_from(["1", "0"]))
def test_units_and_origin_change_only_what_they_must(family, power, origin, intercept):
    data, rhs = simulated(), f"{intercept} + g + k + z"
    moved = data.assign(k=data.k + origin, z=data.z * 10.0**power)
    expected = fit(family, rhs, data, cov_type="HC3").tidy()[["estimate", "std_error"]][-2:]
    found = fit(family, rhs, moved, cov_type="HC3").tidy()[["estimate", "std_error"]][-2:]
    np.testing.assert_allclose(found.to_numpy() * [[1], [10.0**power]], expected, rtol=1e-6)


@pytest.mark.parametrize("power", [-9, 9])
@pytest.mark.parametrize("link", ["identity", "log"])
def test_the_outcomes_units_do_not_matter(power, link):
    data = simulated()
    a, b = (rc.glm(f"I(cost * {c}) ~ x", data, "gaussian", link).fit() for c in (1, 10.0**power))
    assert a.tvalues["x"] == pytest.approx(b.tvalues["x"], rel=1e-7)


@pytest.mark.parametrize("family", OUTCOMES)
def test_a_cubic_in_year_fits_as_a_centred_one_does(family):
    data = simulated().assign(year=lambda d: 1990 + d.k % 30, t=lambda d: d.k % 30 - 15)
    raw, centred = (fit(family, f"{v} + I({v}**2) + I({v}**3)", data) for v in ("year", "t"))
    assert raw.tvalues.iloc[-1] == pytest.approx(centred.tvalues.iloc[-1], rel=1e-7)
    np.testing.assert_allclose(raw.predict(), centred.predict(), rtol=1e-6)


@pytest.mark.parametrize("family", OUTCOMES)
@pytest.mark.parametrize("copy", ["x + z", "3 * x - z + 1e6", "1e-9 * (x + z)", "x + 1e6 * z"])
def test_the_later_of_collinear_columns_is_not_estimable(family, copy):
    data = simulated().eval(f"both = {copy}")
    with pytest.warns(rc.EstimabilityWarning, match="both is a combination of x, z"):
        found = fit(family, "x + z + both + k", data)
    expected = fit(family, "x + z + k", data)
    assert found.params.isna().tolist() == [False, False, False, True, False]
    np.testing.assert_allclose(found.bse.dropna(), expected.bse, rtol=1e-7)
    assert (found.df_resid, found.aic) == (expected.df_resid, pytest.approx(expected.aic))
    predicted = found.predict(data[:2].assign(both=data.both[:2] * [1, 2]))
    np.testing.assert_allclose(predicted, [expected.predict()[0], np.nan], rtol=1e-7)


@pytest.mark.parametrize("value", [0.0, 0.1, 1e9])
def test_a_constant_column_is_not_estimable(value):
    data = simulated().assign(c=value)
    with pytest.warns(rc.EstimabilityWarning, match="c is constant"):
        found = rc.ols("y ~ c + x", data, weights="w").fit()
    np.testing.assert_allclose(
        found.params.dropna(), rc.ols("y ~ x", data, weights="w").fit().params
    )


def test_near_dependence_warns():
    data = simulated().assign(rounded=lambda d: (d.x + d.z).astype("float32"))
    with pytest.warns(rc.EstimabilityWarning, match="Nearly collinear.*'rounded'"):
        fit("gaussian", "x + z + rounded", data)


def test_more_columns_than_rows_are_refused():
    with pytest.raises(rc.RegcompareError, match="5 columns and only 4 rows"):
        rc.ols("y ~ x + z + k + cost", simulated()[:4]).fit()


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
@pytest.mark.parametrize(
    ("family", "link", "size"),
    [
        ("binomial", "logit", 1),
        ("binomial", "probit", 1),
        ("binomial", "cloglog", 1),
        ("poisson", "log", 1),
        ("poisson", "log", 10**6),
        ("negative_binomial", "log", 1),
    ],
)
def test_a_level_without_events_is_not_estimable_and_the_rest_stay_right(
    family, link, size, cov_type
):
    data, y = simulated(), OUTCOMES[family]
    data[y] *= (data.g != "c") * size
    with pytest.warns(rc.EstimabilityWarning, match=r"Separation.*'g\[T.c\]'.*sample\(\)"):
        found = rc.glm(f"{y} ~ g + x", data, family, link).fit(cov_type=cov_type)
    expected = rc.glm(f"{y} ~ g + x", data[data.g != "c"], family, link).fit(cov_type=cov_type)
    assert found.tidy().isna()["p_value"].tolist() == [False, False, True, False]
    np.testing.assert_allclose(found.params.dropna(), expected.params, rtol=1e-6)
    np.testing.assert_allclose(found.bse.dropna(), expected.bse, rtol=1e-6)


@given(st.integers(0, 10_000), st.sampled_from(["logit", "probit", "cloglog"]))
@pytest.mark.filterwarnings("ignore:Separation")
def test_separation_is_found_exactly_when_a_linear_programme_finds_it(seed, link):
    data = simulated(14, seed).assign(event=lambda d: d.y + d.x > 0.5)
    model = rc.glm("event ~ x + z + k", data, "binomial", link)
    signed = model.design.mul(2 * data.event - 1, axis=0).to_numpy()
    best = optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(len(data)), bounds=(-1, 1))
    assert model.fit().params.isna().any() == (best.fun < -1e-7)


def test_extreme_fitted_probabilities_are_not_separation():
    data = simulated(400).assign(x=lambda d: d.x * np.where(d.index < 5, 100, 1))
    data.loc[:4, "event"] = (data.x[:5] > 0).astype(int)
    assert_same(fit("binomial", "x", data), sm.formula.logit("event ~ x", data).fit(disp=0), 1e-7)


def test_a_log_binomial_reaches_its_maximum_or_is_refused():
    data = simulated(400)
    found = rc.glm("event ~ g", data, "binomial", "log").fit()
    risks = data.groupby("g").event.mean()
    assert found.params.iloc[1:].tolist() == pytest.approx(np.log(risks / risks["a"])[1:].tolist())
    with pytest.raises(rc.RegcompareError, match=r"poisson.*effect\(variable, scale='ratio'\)"):
        rc.glm("I(y > 0) ~ x + z", data, "binomial", "log").fit()


def test_overdispersion_is_estimated_or_warned_of():
    data = simulated(400)
    with pytest.warns(rc.RegcompareWarning, match="overdispersed"):
        rc.glm("spread ~ x + z + g", data, "poisson").fit()
    with pytest.warns(rc.RegcompareWarning, match="theta is infinite"):
        found = rc.glm("w ~ x", data, "negative_binomial").fit()
    assert found.theta == np.inf
    assert_same(found, rc.glm("w ~ x", data, "poisson").fit())


@pytest.mark.parametrize("family", OUTCOMES)
@pytest.mark.parametrize("rare", [0, 12])
def test_long_data_in_blocks_gives_what_its_frequency_table_gives(family, rare):
    # Sorted, so that most blocks lack most levels; one level is too rare for the pilot.
    short = simulated(300).sort_values("g").assign(f=400)
    short.loc[short.index < rare, ["g", "f"]] = "rare", 1
    short = pd.concat([short, short[short.g == "rare"].assign(event=lambda d: 1 - d.event)])
    long = short.iloc[np.repeat(np.arange(len(short)), short.f)]
    formula = f"{OUTCOMES[family]} ~ x + g"
    found = rc.glm(formula, long, family, cluster="k").fit()
    assert_same(found, rc.glm(formula, short, family, cluster="k", freq_weights="f").fit(), 1e-7)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("n", [30, 400, 40_000])
def test_separation_is_found_when_the_level_without_events_is_the_largest(family, n):
    data = simulated(n)
    data["big"] = (np.arange(n) % 3 > 0) * 1.0
    data["event"] *= 1 - data.big
    with pytest.warns(rc.EstimabilityWarning, match="Separation.*'big'"):
        fit = rc.glm("event ~ big + I(x + 3e7)", data, family).fit()
    rest = rc.glm("event ~ I(x + 3e7)", data[data.big == 0], family).fit()
    assert np.isnan(fit.params["big"])
    np.testing.assert_allclose(fit.params.drop("big"), rest.params, rtol=1e-6)


@pytest.mark.parametrize("low", [[-1, 0, -0.5], [-1, 0.4, -0.5], [0, 0, 0]])
def test_a_mean_that_a_log_link_cannot_reach_is_not_estimable(low):
    data = {"y": [1, 2, 3, *low], "g": list("aaabbb")}
    with pytest.warns(rc.EstimabilityWarning, match="Separation"):
        fit = rc.glm("y ~ g", data, "gaussian", "log").fit()
    np.testing.assert_allclose(fit.params, [np.log(2), np.nan])
    assert fit.scale == pytest.approx((2 + np.square(low).sum()) / 4, rel=1e-5)
    with pytest.raises(rc.RegcompareError, match="maximum"):
        rc.glm("y ~ g", data, "student_t", "log").fit()

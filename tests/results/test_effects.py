import numpy as np
import pandas as pd
import pytest
from derived import R, both, fitted, numbers, simulated
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import regcompare as rc
from regcompare.results import effects
from regcompare.results.effects import Effect


@pytest.mark.parametrize("case", R["effects"], ids=lambda c: "-".join(list(c.values())[:3]))
def test_effects_match_marginaleffects(case):
    found = fitted(case["model"]).effect(case["variable"], step=case["step"], scale=case["scale"])
    estimate = found["estimate"] if case["scale"] == "difference" else np.log(found["estimate"])
    assert_allclose(estimate, case["estimate"], rtol=1e-6)
    assert_allclose(found["std_error"], case["std_error"], rtol=1e-5)


def test_exercise_and_death(nhefs):
    formula = (
        "death ~ C(exercise) + age + sex + race + C(education) + smokeintensity + wt71 + income"
        " + cholesterol"
    )
    fit = rc.glm(formula, nhefs, "binomial", missing="drop").fit()
    ratio = fit.effect("exercise", scale="ratio")
    assert ratio["term"].tolist() == ["C(exercise)[T.1]", "C(exercise)[T.2]"]
    assert round(ratio["estimate"][1], 4) == 1.0858
    assert round(fit.effect("C(exercise)[T.2]")["estimate"].item(), 5) == 0.01651


@pytest.mark.parametrize(
    ("terms", "options"),
    [
        ("g * x + I(x**2)", {}),
        ("C(g, Sum) + center(x):g + cr(x, df=3, constraints='center'):z", {"freq_weights": "w"}),
        ("I((g == 'b') * x) + I(g == 'c') + I(x > 0)", {"sampling_weights": "w"}),
        ("g + x", {"offset": "x", "weights": "w"}),
    ],
)
def test_an_effect_is_the_average_of_counterfactual_predictions(terms, options):
    data = simulated("gamma")
    fit = rc.glm(f"y ~ {terms}", data, "gamma", **options).fit()
    weights = data["w"] if options.keys() & {"freq_weights", "sampling_weights"} else None

    def average(**changes):
        return np.average(fit.predict(data.assign(**changes)), weights=weights)

    assert_allclose(fit.effect("x", step=-2)["estimate"], average(x=data["x"] - 2) - average())
    expected = [average(g=level) / average(g="a") for level in "bc"]
    assert_allclose(fit.effect("g", scale="ratio")["estimate"], expected)


def test_grouped_binomial_rows_count_by_their_trials(nhefs):
    cells = nhefs.groupby(["sex", "exercise"])["death"].agg(["sum", "size"]).reset_index()
    grouped = rc.glm("sum + I(size - sum) ~ sex + C(exercise)", cells, "binomial").fit()
    single = rc.glm("death ~ sex + C(exercise)", nhefs, "binomial").fit()
    assert_allclose(numbers(grouped.effect("sex")), numbers(single.effect("sex")), rtol=1e-6)


def test_spellings_of_a_variable_line_up(nhefs):
    found = [
        Effect(rc.glm(f"death ~ {term}", data, "binomial").likelihood, "sex")
        for term, data in [
            ("sex", nhefs),
            ("C(sex)", nhefs),
            ("sex", nhefs.astype({"sex": bool})),
            ("C(sex, Treatment(1))", nhefs),
        ]
    ]
    names = ["sex", "C(sex)[T.1]", "sex[T.True]", "C(sex, Treatment(1))[T.0]"]
    assert [effect.terms[0] for effect in found] == names
    assert found[0].keys == found[1].keys != found[3].keys


def test_a_posterior_averages_within_each_draw():
    post, data = both("binomial")[1], simulated("binomial")
    base = post.beta[:, [0]] + post.beta[:, [3]] * data["x"].to_numpy()
    a, b = ((1 / (1 + np.exp(-eta))).mean(axis=1) for eta in (base, base + post.beta[:, [1]]))
    found = post.effect("g").iloc[0]
    assert_allclose(
        [found["estimate"], found["conf_low"]], [np.mean(b - a), np.quantile(b - a, 0.025)]
    )


@pytest.mark.parametrize(("variable", "scale"), [("g", "odds_ratio"), ("x", "difference")])
def test_the_sampled_remainder_is_negligible(monkeypatch, variable, scale):
    data = simulated("binomial", 12_000)
    data.loc[:9, "g"] = "rare"
    post = rc.glm("y ~ x + z + g", data, "binomial").laplace(draws=200, seed=1)
    exact = Effect(post.likelihood, variable, 1, scale).value(post.beta)
    monkeypatch.setattr(effects, "EXACT_CELLS", 0)
    quick = Effect(post.likelihood, variable, 1, scale).value(post.beta)
    errors = np.sqrt(((quick - exact) ** 2).mean(axis=0)) / exact.std(axis=0)
    assert 1e-9 < errors.max() < 0.01


def test_contributions_are_the_derivatives_by_each_row_s_weight():
    data = simulated("binomial")
    fit = rc.glm("y ~ x * g", data, "binomial", sampling_weights="t", freq_weights="w").fit()
    effect, rows = Effect(fit.likelihood, "g", 1, "odds_ratio"), fit.design.sample.rows
    shares, means = effect.contributions(fit.beta)(rows), effect.means(rows, fit.beta)
    assert_allclose(data["w"] @ shares, 0, atol=1e-12)
    nudged = (data["w"] + 1e-4 * (data.index == 3)) * data["t"]
    moved = effect.combine(np.average(means, axis=0, weights=nudged)) - effect.value(fit.beta)
    assert_allclose(moved / 1e-4, shares[3], rtol=1e-4)


def test_only_what_the_data_determine_is_estimated():
    data = simulated("poisson").assign(twice=lambda d: 2 * d["z"])
    data.loc[data["g"] == "c", "y"] = 0
    with pytest.warns(rc.RegcompareWarning):
        fit = rc.glm("y ~ x + z + twice + g", data, "poisson").fit()
    assert fit.effect("z")["estimate"].isna().all()
    assert fit.effect("g", scale="ratio")["estimate"].isna().tolist() == [False, True]
    assert fit.effect("x", scale="ratio")["estimate"].item() == pytest.approx(
        np.exp(fit.params["x"])
    )


@settings(max_examples=6)
@given(st.floats(-6, 6), st.integers(0, 99))
def test_units_and_row_order_do_not_matter(power, seed):
    data = simulated("binomial").sample(frac=1, random_state=seed)
    fit = rc.glm("y ~ x + g", data.assign(x=(data["x"] + 50) * 10**power), "binomial").fit()
    expected = numbers(both("binomial")[0].effect("x"))
    assert_allclose(numbers(fit.effect("x", step=10**power)), expected, rtol=1e-6)


def test_dates_step_by_a_duration():
    data = simulated("gaussian").assign(day=pd.date_range("2020", periods=200))
    fit = rc.ols("y ~ I((day - pd.Timestamp('2020')) / pd.Timedelta(days=1))", data).fit()
    week = fit.effect("day", step=pd.Timedelta(days=7))["estimate"].item()
    assert week == pytest.approx(7 * fit.params.iloc[1])
    assert_allclose(fit.predict(fit.grid(day=2)), fit.predict().iloc[[0, -1]])


@pytest.mark.parametrize(
    ("variable", "options", "message"),
    [
        ("log(t)", {}, "not a variable"),
        ("g", {"step": 2}, "has levels"),
        ("t", {"step": 0}, "other than 0"),
        ("t", {"step": -5}, r"At t \+ -5: log\(t\) is infinite"),
        ("t", {"scale": "odds_ratio"}, "no odds"),
        ("t", {"scale": "ratio"}, "allows no ratio"),
        ("t", {"scale": "risk"}, "not one of"),
        ("z", {}, "only in dispersion"),
    ],
)
def test_refusals(variable, options, message):
    fit = rc.ols("I(y - 9) ~ log(t) + g", simulated("gaussian"), dispersion="~ z").fit()
    with pytest.raises(rc.RegcompareError, match=message):
        fit.effect(variable, **options)


def test_ratios_need_an_outcome_that_has_them():
    data = simulated("gamma").assign(biology=lambda d: d["y"])
    logged = rc.ols("log(y) ~ x", data).fit()
    with pytest.raises(rc.RegcompareError, match="geometric means"):
        logged.effect("x", scale="ratio")
    assert_allclose(logged.tidy(exponentiate=True)["estimate"], np.exp(logged.params))
    for outcome in ("biology", "log10(y)"):
        with pytest.raises(rc.RegcompareError, match="not a ratio"):
            rc.ols(f"{outcome} ~ x", data).fit().tidy(exponentiate=True)

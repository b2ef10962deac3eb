"""Formulas mean what their authors meant, or are refused with the right spelling."""

import logging
import math

import numpy as np
import patsy
import pytest
from simulated import assert_same, simulated

import regcompare as rc


@pytest.fixture
def data():
    return simulated()


@pytest.mark.parametrize(
    "rhs",
    [
        "x * g",
        "0 + g:x + z",
        "C(g, Sum) * C(w, Helmert)",
        "C(w, Poly):x + C(g, Treatment('b'))",
        "g:C(event) + g/z",
        "(x + z + g)**2",
        "bs(x, df=4) * g",
        "cr(z, df=3, constraints='center') + center(np.log(k))",
        "I(x > 0):z + I((x > 0) | (z > 0))",
    ],
)
def test_the_design_is_patsys(data, rhs):
    data = data.astype({"w": int})
    expected = patsy.dmatrix(rhs, data, return_type="dataframe")
    found = rc.ols(f"y ~ {rhs}", data).design
    assert list(found.columns) == list(expected.columns)
    np.testing.assert_allclose(found, expected, atol=1e-13)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ k^2", r"I\(k\*\*2\)"),
        ("y ~ I(k^2)", r"I\(k\*\*2\)"),
        ("y ~ x + x**2", r"I\(x\*\*2\)"),
        ("y ~ log(k)**2", r"I\(log\(k\)\*\*2\)"),
        ("y ~ x + x*x", r"I\(x\*\*2\)"),
        ("y ~ x + (1 | g)", "no random"),
        ("y ~ x + (1 + x | g)", "no random"),
        ("y ~ x | g", "no random"),
        ("y - z ~ x", r"I\(y - z\)"),
        ("y / k ~ x", r"I\(y / k\)"),
        ("y + z ~ x", r"I\(y \+ z\)"),
        ("y ~ x - z", "removes a term"),
        ("y ~ x / 10", r"I\(x / 10\)"),
        ("y ~ x + y", "also a predictor"),
        ("log(k) ~ x:k", "also a predictor"),
        ("x + z", "no outcome"),
        ("y ~ 0", "no terms"),
        ("y ~ x +", "expected a noun"),
        ("y ~ factor(g)", r"Use C\(x\)"),
        ("y ~ kk", "Did you mean 'k'"),
        ("y ~ log(n)", r"undefined in \d+ of 120 rows \(index \d"),
        ("y ~ sqrt(x)", "undefined in"),
        ("y ~ I(x.mean())", "one value for each row"),
        ("y ~ C(w, Treatment(0))", "reference 0 is not a level"),
        ("y ~ C(g, levels=['a', 'b'])", "no level 'c'"),
    ],
)
def test_a_misleading_formula_is_refused(data, formula, message):
    with pytest.raises(rc.RegcompareError, match=message):
        rc.ols(formula, data)


def test_an_infinite_value_is_refused(data):
    data.loc[[4, 9], "x"] = np.inf
    with pytest.raises(rc.RegcompareError, match=r"2 of 120 rows \(index 4, 9\)"):
        rc.ols("y ~ x", data)


def test_a_change_score_may_be_adjusted_for_its_baseline(data):
    change, post = (rc.ols(f"{y} ~ x", data).fit() for y in ("I(y - x)", "y"))
    assert change.params["x"] == pytest.approx(post.params["x"] - 1)


def test_per_row_values_come_only_from_the_data(data):
    xx, zz, other, length = data.z.to_numpy(), list(data.z), data, 3.0  # noqa: F841
    for formula in ("y ~ xx", "y ~ I(x * xx)", "y ~ I(x + zz)", "y ~ other.z", "y ~ length"):
        with pytest.raises(rc.RegcompareError, match="no column"):
            rc.ols(formula, data)


def test_the_callers_functions_and_constants_work_and_are_remembered(data):
    def shifted(x, by):
        return x + by

    by, knots = 2.0, [0.0]
    formula = "y ~ shifted(x, by) + bs(z, knots=knots)"
    fit = rc.compare([formula], data, method="frequentist").fits["Model 1"]
    assert_same(fit, rc.ols("y ~ I(x + 2) + bs(z, knots=[0])", data).fit())
    knots[0], by = 1.0, by + 1
    np.testing.assert_allclose(fit.predict(data), fit.predict())


@pytest.mark.parametrize("log", [math.log, logging.getLogger()])
def test_an_unrelated_variable_does_not_hide_our_function(data, log):
    assert_same(rc.ols("y ~ log(k)", data).fit(), rc.ols("y ~ np.log(k)", data).fit())


@pytest.mark.parametrize("name", ["C", "I", "Q", "np", "log", "sigma", "center", "µg", "Größe"])
def test_a_column_may_have_any_python_name(data, name):
    formula = "y ~ {0} + I({0}**2) + C(g) + np.exp({0}) + log(Q('k')) + center(z)"
    renamed = rc.ols(formula.format(name), data.rename(columns={"x": name}))
    assert_same(renamed.fit(), rc.ols(formula.format("x"), data).fit())


def test_a_column_called_sigma_keeps_its_name(data):
    draws = rc.ols("y ~ sigma", data.rename(columns={"x": "sigma"})).sample(seed=1).draws
    assert list(draws.columns) == ["Intercept", "sigma", "sigma_"]


@pytest.mark.parametrize("name", ["my x", "x.1", "Sepal.Length", "class", "x (cm)", "x-ray", "2x"])
def test_an_awkward_name_works_in_quotes_and_the_error_shows_them(data, name):
    renamed = data.rename(columns={"x": name})
    fit = rc.ols(f'y ~ Q("{name}") + z', renamed).fit()
    assert_same(fit, rc.ols("y ~ x + z", data).fit())
    assert f"\n{name} " in repr(fit)
    with pytest.raises(rc.RegcompareError) as error:
        rc.ols(f"y ~ {name} + z", renamed)
    assert f'Q("{name}")' in str(error.value)


def test_a_dot_is_every_other_column(data):
    data = data[["y", "x", "g", "k", "w"]].rename(columns={"x": "my x"})
    found = rc.ols("log(k) ~ . - y + I(y * .5)", data, weights="w").fit()
    assert_same(found, rc.ols("log(k) ~ Q('my x') + g + I(y / 2)", data, weights="w").fit())


def test_a_formula_may_have_hundreds_of_terms():
    columns = np.random.default_rng(0).normal(size=(1201, 5))
    data = {f"x{j}": column for j, column in enumerate(columns)}
    for rhs in (".", " + ".join(list(data)[1:])):
        assert rc.ols(f"x0 ~ {rhs}", data).design.shape == (5, 1201)


def test_formula_helpers(data):
    design = rc.ols("y ~ standardize(k) + scale_2sd(x) + C(g, MostFrequent)", data).design
    assert design.iloc[:, -2:].std().tolist() == pytest.approx([1, 0.5])
    assert design.iloc[:, -2:].mean().tolist() == pytest.approx([0, 0], abs=1e-14)
    assert not any(name.endswith(f"[T.{data.g.mode()[0]}]") for name in design.columns)


def test_input_past_the_limits_is_refused():
    n = 1_000_000
    data = {"y": np.arange(n) % 7, "id": np.arange(n), "a": np.arange(n) % 999}
    with pytest.raises(rc.RegcompareError, match="1,000,000 levels.*limit"):
        rc.ols("y ~ C(id)", data)
    with pytest.raises(rc.RegcompareError, match="columns, and the limit"):
        rc.ols("y ~ C(a) * C(id % 997)", data)
    with pytest.raises(rc.RegcompareError, match="more than 5,000 terms"):
        rc.ols("x0 ~ (.)**12", {f"x{j}": [1.0] for j in range(40)})

import numpy as np
import pytest
from derived import R, both, fitted, numbers, simulated
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from shared import cases, fit_of

import regcompare as rc


def z(x, sds=1):
    return (x - x.mean()) / (sds * x.std())


@cases("frequentist")
@pytest.mark.filterwarnings("ignore::regcompare.errors.RegcompareWarning")
def test_basic_matches_the_reference_cases(case):
    if not case.get("std_basic"):
        pytest.skip("not an unweighted linear model")
    found = fit_of(case).tidy(standardize="basic").set_index("term")["estimate"]
    assert found[list(case["std_basic"])].to_dict() == pytest.approx(case["std_basic"], rel=1e-7)


@pytest.mark.parametrize(("name", "kind"), [("linear", "refit"), ("logit", "2sd")])
def test_inputs_standardized_in_r(name, kind):
    found = numbers(fitted(name).tidy(standardize=kind))[:, :2]
    expected = np.array(R["refits"][name])
    assert_allclose(found[found[:, 0].argsort()], expected[expected[:, 0].argsort()], rtol=1e-6)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("x * z * g", None),
        ("0 + g + g:z", None),
        ("C(g, Sum) * (z + I(z**2) + np.power(z, 3))", None),
        ("x + z + I(x * z / 10)", "x + z + I(x * z)"),
        ("z + I(center(z)**2)", "z + I(z**2)"),
        ("center(z) + x + z:x", "z + x + z:x"),
        ("log(t) * x + I(log(t)**2)", "l * x + I(l**2)"),
        ("I(z**2) + I(z / t)", "square + quotient"),
        ("x + bs(z, df=4)", None),
    ],
)
def test_refit_equals_a_fit_to_standardized_data(written, plain):
    data = simulated("gaussian").eval("l = log(t)\nsquare = z**2\nquotient = z / t")
    scaled = data.apply(lambda column: column if column.name in "gw" else z(column))
    found = rc.ols(f"y ~ {written}", data, weights="w").fit().tidy(standardize="refit")
    expected = rc.ols(f"y ~ {plain or written}", scaled, weights="w").fit().tidy()
    assert_allclose(numbers(found), numbers(expected), atol=1e-9)


@settings(max_examples=6)
@given(st.sampled_from([1e-9, 1, 1e9]), st.sampled_from([0, 2000, -1e4]))
def test_refit_is_free_of_units(unit, origin):
    data = simulated("poisson")
    found, expected = (
        numbers(rc.glm("y ~ x * g + I(x**2)", d, "poisson").fit().tidy(standardize="refit"))
        for d in (data.assign(x=(data["x"] + origin) * unit), data)
    )
    assert_allclose(found[:, :4], expected[:, :4], atol=1e-6)


def test_a_posterior_rescales_its_draws():
    post, data = both("gaussian")[1], simulated("gaussian")
    slope, sd = numbers(post.tidy())[-1, :4], data["x"].std()
    for kind, scale in {"basic": sd / data["y"].std(), "2sd": 2 * sd}.items():
        assert_allclose(numbers(post.tidy(standardize=kind))[-1, :4], slope * scale)
    found = post.tidy(standardize="refit")["estimate"].iloc[1]
    assert found == pytest.approx(post.params["g[T.b]"] / data["y"].std())


def test_a_glm_scales_only_its_columns():
    fit, sd = both("binomial")[0], simulated("binomial")["x"].std()
    found = fit.tidy(standardize="basic", exponentiate=True)["estimate"].iloc[-1]
    assert found == pytest.approx(np.exp(fit.params["x"] * sd))


@pytest.mark.parametrize("kind", ["basic", "2sd", "refit"])
def test_frequency_weights_and_no_second_pass(kind, monkeypatch):
    data = simulated("gaussian")
    expected = rc.ols("y ~ x * z + g", data.loc[data.index.repeat(data["w"])]).fit()
    expected = numbers(expected.tidy(standardize=kind))
    fit = rc.ols("y ~ x * z + g", data, freq_weights="w").fit()
    monkeypatch.delattr(type(fit.design.sample), "reduce")
    assert_allclose(numbers(fit.tidy(standardize=kind)), expected, atol=1e-10)


def test_collinear_columns_are_nan():
    data = simulated("gaussian").assign(twice=lambda d: 2 * d["x"], one=1.0)
    for terms in ("x + twice", "x + I(2 * x)", "x + center(x)", "one + I(one**2)"):
        with pytest.warns(rc.RegcompareWarning):
            fit = rc.ols(f"y ~ {terms} + z", data).fit()
        assert fit.tidy(standardize="refit")["estimate"].isna().tolist()[1:] == [True, True, False]


def test_refusals():
    data = simulated("gamma")
    for formula in ("y ~ x + x:z", "y ~ 0 + z", "y ~ z + I(z**3)"):
        with pytest.raises(rc.RegcompareError, match="another model"):
            rc.ols(formula, data).fit().tidy(standardize="refit")
    fit = rc.ols("log(y) ~ x", data).fit()
    with pytest.raises(rc.RegcompareError, match="not a ratio"):
        fit.tidy(standardize="basic", exponentiate=True)
    with pytest.raises(rc.RegcompareError, match="'2sd'"):
        fit.tidy(standardize=True)

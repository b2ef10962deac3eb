"""The code in a formula sees the caller's constants, and means the same in every dtype."""

import numpy as np
import pandas as pd
import pytest
from simulated import simulated

import regcompare as rc


@pytest.fixture
def data():
    return simulated()


def test_constants_may_come_from_the_callers_frames_and_series(data):
    means, scores = data[["x", "z"]].mean(), pd.Series({"a": 1.0, "b": 2.0, "c": 5.0})
    model = rc.ols("y ~ 0 + I(x - means['x']) + I(z - np.mean(data.z)) + g.map(scores)", data)
    expected = np.c_[data[["x", "z"]] - means, data.g.map(scores)]
    np.testing.assert_allclose(model.design, expected)
    fit, few = model.fit(), data[:5].copy()
    data["z"] = 0.0
    np.testing.assert_allclose(fit.predict(few), fit.predict()[:5])


@pytest.mark.parametrize("code", ["data.z", "held['z']", "np.arange(120)", "log(data['k'])"])
def test_values_for_each_row_come_only_from_the_data(data, code):
    held = {"z": data.z.to_numpy()}  # noqa: F841
    with pytest.raises(rc.RegcompareError, match="come only from data"):
        rc.ols(f"y ~ I(x + {code})", data)


def test_a_lambda_or_comprehension_sees_the_function_round_it(data):
    def twice(x):
        return 2 * x

    models = [rc.ols(formula, data) for formula in ["y ~ 0 + twice(x)"]]
    models.append(data.pipe(lambda frame: rc.ols("y ~ 0 + twice(x)", frame)))
    for model in models:
        np.testing.assert_array_equal(model.design.squeeze(), twice(data.x))


@pytest.mark.parametrize(
    ("rhs", "message"),
    [
        ("I(x > 1 & event)", "brackets"),
        ("I(w == 1 | event)", "brackets"),
        ("log(k, w)", "base"),
        ("np.log(k, 10)", "base"),
        ("I((g == 'A') | (g == 'b'))", "looks for 'A'"),
        ("g.isin(['a', 'b '])", "looks for 'b '"),
        ("I((k == '1') | (k > 50))", "not text"),
    ],
)
def test_code_that_would_silently_mean_something_else_is_refused(data, rhs, message):
    with pytest.raises(rc.RegcompareError, match=message):
        rc.ols(f"y ~ {rhs}", data)


def test_a_slash_between_numbers_warns_that_it_is_no_ratio(data):
    with pytest.warns(rc.RegcompareWarning, match=r"I\(x / w\)"):
        rc.ols("y ~ x / w", data)


def test_a_dot_does_not_take_in_a_saved_row_number(data):
    saved = data[["y", "x"]].reset_index(names="Unnamed: 0")
    with pytest.raises(rc.RegcompareError, match="index_col=0"):
        rc.ols("y ~ .", saved)
    assert list(rc.ols("y ~ . - Q('Unnamed: 0')", saved).design) == ["Intercept", "x"]


def test_the_outcome_cannot_explain_its_own_spread(data):
    with pytest.raises(rc.RegcompareError, match="also a predictor"):
        rc.ols("y ~ x", data, dispersion="~ y")


def test_a_name_in_the_index_is_pointed_out(data):
    with pytest.raises(rc.RegcompareError, match="reset_index"):
        rc.ols("y ~ x", data.set_index(["g", "k"]), cluster="g")


def test_a_column_may_share_a_contrasts_name(data):
    found = rc.ols("y ~ C(g, Sum) + Sum", data.assign(Sum=data.x)).design
    np.testing.assert_array_equal(found, rc.ols("y ~ C(g, Sum) + x", data).design)


@pytest.mark.parametrize("code", ["dose > 0.1", "dose == 0.3", "dose <= 0.2"])
def test_a_float32_column_compares_as_it_reads(data, code):
    data["dose"] = data.w / 10
    narrow, wide = (rc.ols(f"y ~ I({code})", data.astype({"dose": t})) for t in ("f4", "f8"))
    pd.testing.assert_frame_equal(narrow.design, wide.design)


def test_minus_true_is_minus_one(data):
    np.testing.assert_array_equal(rc.ols("y ~ 0 + I(-(x > 0))", data).design.min(), -1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "dtype", "fill"),
    [
        (["a", "b"], "category", "z"),
        ([True, False], "boolean", False),
        ([True, False], object, True),
    ],
)
def test_gaps_are_filled_in_any_dtype(data, values, dtype, fill):
    data["v"] = pd.Series([*values, None] * 40, dtype=dtype)
    fit = rc.ols(f"y ~ v.fillna({fill!r})", data).fit()
    expected = rc.ols("y ~ v", data.assign(v=[*values, fill] * 40)).fit()
    np.testing.assert_allclose(fit.params, expected.params)
    assert fit.predict({"v": [np.nan]}).item() == pytest.approx(expected.predict()[2])


@pytest.mark.parametrize("code", ["I(g >= 'a')", "g.cat.codes", "I(g == 'a')"])
@pytest.mark.parametrize("dtype", [object, "category", pd.CategoricalDtype(list("bac"), True)])
def test_new_rows_take_the_order_of_the_fitted_categories(data, code, dtype):
    fit = rc.ols(f"y ~ {code}", data.astype({"g": pd.CategoricalDtype(list("cab"), True)})).fit()
    np.testing.assert_allclose(fit.predict(data.astype({"g": dtype})), fit.predict())
    with pytest.raises(rc.RegcompareError, match="no level 'd'"):
        fit.predict({"g": ["d"]})

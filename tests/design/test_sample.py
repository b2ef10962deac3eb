"""Rows are chosen once, by position, before anything is learnt from them."""

import numpy as np
import pandas as pd
import pytest
from simulated import OUTCOMES, assert_same, simulated

import regcompare as rc


@pytest.fixture
def data():
    return simulated()


def fit(formula, data, **options):
    return rc.ols(formula, data, **{"missing": "drop", **options}).fit()


def test_one_warning_counts_the_missing_values_by_column(data):
    data.loc[:2, "x"], data.loc[2:3, "w"], data.loc[9, "k"] = np.nan, np.nan, np.nan
    with pytest.warns(rc.MissingDataWarning, match=r"4 of 120.*x \(3\), w \(2\)") as caught:
        cmp = rc.compare(["y ~ z", "y ~ z + x"], data, weights="w")
    assert [warning.filename for warning in caught] == [__file__]
    assert set(cmp.glance()["nobs"]) == {116}
    assert list(rc.ols("y ~ x", data, missing="drop").dropped.index) == [0, 1, 2]
    with pytest.raises(rc.RegcompareError, match=r"x \(3\)"):
        rc.ols("y ~ x", data, missing="raise")


@pytest.mark.parametrize("term", ["center(x)", "standardize(x)", "bs(x, df=4)", "I(z > 0)"])
def test_rows_are_dropped_before_factors_are_evaluated(data, term):
    gappy = data.copy()
    gappy.loc[:9, "y"], gappy.loc[10:19, ["x", "z"]] = np.nan, np.nan
    assert_same(fit(f"y ~ {term}", gappy), fit(f"y ~ {term}", data.iloc[20:]))


def test_a_column_read_only_through_fillna_or_isna_drops_no_rows(data):
    data.loc[:9, ["x", "g"]] = np.nan
    filled = data.assign(x=data.x.fillna(data.x.mean()), m=data.x.isna(), g=data.g.fillna("d"))
    assert_same(fit("y ~ x.isna() + x.fillna(x.mean())", data), fit("y ~ m + x", filled))
    assert_same(fit("y ~ g.fillna('d')", data), fit("y ~ g", filled))
    assert fit("y ~ x.fillna(0) + I(x**2)", data).nobs == 110


def test_unused_levels_go_and_the_first_category_is_the_reference(data):
    data["g"] = pd.Categorical(data.g, ["none", "c", "b", "a"], ordered=True)
    assert list(fit("y ~ g", data).params.index) == ["Intercept", "g[T.b]", "g[T.a]"]
    data.loc[data.g == "c", "y"] = np.nan
    assert list(fit("y ~ g", data).params.index) == ["Intercept", "g[T.a]"]
    with pytest.raises(rc.RegcompareError, match="single level 'a'"):
        fit("y ~ g", data[data.g != "b"])


@pytest.mark.parametrize(
    "option", ["weights", "freq_weights", "sampling_weights", "offset", "cluster"]
)
def test_a_series_is_aligned_by_index(data, option):
    shuffled = data.k.sample(frac=1, random_state=1)
    assert_same(
        fit("y ~ x", data[5:], **{option: shuffled}), fit("y ~ x", data[5:], **{option: "k"})
    )
    with pytest.raises(rc.RegcompareError, match="lacks 1 labels"):
        fit("y ~ x", data, **{option: shuffled[1:]})
    with pytest.raises(rc.RegcompareError, match="repeated labels"):
        fit("y ~ x", data.set_index("g"), **{option: data.set_index("g").k[::-1]})


def test_a_repeated_index_and_missing_clusters_neither_multiply_nor_pool_rows(data):
    data["k"] = data.k.mask(data.index < 10)
    repeated = data.set_index("g")
    found = fit("y ~ x", repeated, cluster=repeated.k)
    assert_same(found, fit("y ~ x", data[10:], cluster="k"))
    assert found.resid.index.equals(repeated.index[10:])


@pytest.mark.parametrize("option", ["weights", "freq_weights", "sampling_weights"])
def test_zero_weights_are_not_counted_and_negative_ones_are_refused(data, option):
    data.loc[:9, "w"] = 0
    found, expected = (fit("y ~ x", d, **{option: "w"}) for d in (data, data[10:]))
    assert_same(found, expected)
    assert found.df_resid == expected.df_resid
    data.loc[0, "w"] = -1
    with pytest.raises(rc.RegcompareError, match="must be.*positive"):
        fit("y ~ x", data, **{option: "w"})


def test_rows_without_trials_are_not_counted(data):
    empty = (data.n + data.event) == 0
    found, expected = (rc.glm("event + n ~ x", d, "binomial").fit() for d in (data, data[~empty]))
    assert empty.any()
    assert_same(found, expected)


@pytest.mark.parametrize("family", OUTCOMES)
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
@pytest.mark.filterwarnings("ignore:The counts are overdispersed")
def test_frequency_weights_are_repeated_rows(data, family, cov_type):
    formula = f"{OUTCOMES[family]} ~ standardize(x) + C(g, MostFrequent)"
    found = rc.glm(formula, data, family, freq_weights="w").fit(cov_type=cov_type)
    expected = rc.glm(formula, data.loc[data.index.repeat(data.w)], family).fit(cov_type=cov_type)
    assert_same(found, expected, rtol=1e-7)
    assert found.bic == pytest.approx(expected.bic)


def test_results_and_the_callers_frame_do_not_affect_each_other(data):
    def vandal(x):
        x[:] = x**2
        return x

    backing = data.x.to_numpy().copy()
    data = pd.DataFrame({**data, "x": backing}, copy=False)
    before = data.copy()
    found = rc.ols("y ~ x + vandal(z) + g", data).fit()
    pd.testing.assert_frame_equal(data, before)
    expected = found.predict()
    backing[:] = 0
    data.loc[:, "g"] = "a"
    pd.testing.assert_series_equal(found.predict(), expected)
    pd.testing.assert_series_equal(found.predict(before), expected)


def test_a_misspelt_option_is_a_type_error(data):
    for call in (
        lambda: rc.ols("y ~ x", data, weight="w"),
        lambda: rc.compare(["y ~ x"], data, sed=1),
        lambda: rc.compare([fit("y ~ x", data)], sed=1),
        lambda: rc.ols("y ~ x", data).fit("HC3"),
    ):
        with pytest.raises(TypeError):
            call()

"""Data as people hold it gives the result of clean data, or an error that names the cause."""

import decimal
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated import assert_same, simulated

import regcompare as rc

FORMULA = "y ~ x + I(k**2) + g + flag + C(w)"


@pytest.fixture
def data():
    frame = simulated()
    return frame.assign(flag=frame.z > 0)


def fit(formula, data, **options):
    return rc.ols(formula, data, **options).fit()


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.convert_dtypes(),
        lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
        lambda d: d.astype(object),
        lambda d: d.astype({"g": "category"}),
        lambda d: d.assign(x=d.x.map(lambda v: v if pd.isna(v) else decimal.Decimal(v))),
        lambda d: d.assign(x=pd.arrays.SparseArray(d.x)),
        lambda d: d.to_dict("list"),
        lambda d: pytest.importorskip("polars").from_pandas(d),
        lambda d: pytest.importorskip("pyarrow").Table.from_pandas(d),
    ],
)
@pytest.mark.parametrize("gaps", [False, True])
def test_every_container_and_dtype_gives_the_plain_result(data, convert, gaps):
    expected = fit(FORMULA, data.iloc[5:] if gaps else data)
    for row, name in enumerate(["x", "k", "g", "flag", "w"] * gaps):
        data[name] = data[name].mask(data.index == row)
    found = fit(FORMULA, convert(data), missing="drop")
    assert_same(found, expected)
    assert list(found.params.index) == list(expected.params.index)


def test_polars_categories_are_sorted_but_an_enum_keeps_its_order(data):
    pl = pytest.importorskip("polars")
    frame = pl.from_pandas(data.sort_values("g", ascending=False))
    loose = fit("y ~ g", frame.with_columns(pl.col("g").cast(pl.Categorical)))
    fixed = fit("y ~ g", frame.with_columns(pl.col("g").cast(pl.Enum(["c", "a", "b"]))))
    assert list(loose.params.index[1:]) == ["g[T.b]", "g[T.c]"]
    assert list(fixed.params.index[1:]) == ["g[T.a]", "g[T.b]"]


@given(st.sampled_from(["int8", "uint8", "int16", "int32", "int64", "uint64", "float32", "Int8"]))
def test_narrow_numbers_are_widened_before_any_arithmetic(dtype):
    data = simulated()
    formula = "y ~ I(k**2) + I(1 - k) + np.power(k, 12)"
    assert_same(fit(formula, data.astype({"k": dtype})), fit(formula, data.astype({"k": float})))


def test_booleans_add_as_numbers_and_zero_one_columns_combine_as_booleans(data):
    data = data.assign(score=1 * (data.x > 0) + data.flag, either=data.flag | (data.event == 1))
    assert_same(fit("y ~ I((x > 0) + flag)", data), fit("y ~ score", data))
    assert_same(fit("y ~ I(event | flag)", data), fit("y ~ either", data))
    assert_same(fit("y ~ I(~event)", data), fit("y ~ I(1 - event)", data))


@pytest.mark.parametrize("odd", ["?", "1,5", "12 %", "1,200", "$3", "<0.5", "."])
@pytest.mark.parametrize("formula", ["y ~ k", "y ~ log(k)", "k ~ y", "y ~ center(k)", "y ~ I(k*2)"])
def test_numbers_as_text_are_refused_with_the_offending_value(data, odd, formula):
    data["k"] = data.k.astype(str).mask(data.index == 3, odd)
    with pytest.raises(rc.RegcompareError, match="'k' holds numbers as text") as error:
        rc.ols(formula, data)
    assert repr(odd) in str(error.value)


def test_numbers_as_text_become_dummies_on_request(data):
    assert_same(fit("y ~ C(w)", data.astype({"w": str})), fit("y ~ C(w)", data))


@pytest.mark.parametrize("levels", [["0-9", "10-19", "20+"], ["10 mg", "20 mg", "none"]])
def test_labels_with_digits_are_ordinary_levels(data, levels):
    assert_same(
        fit("y ~ g", data.replace(dict(zip("abc", levels, strict=True)))), fit("y ~ g", data)
    )


@pytest.mark.parametrize("odd", ["A", "a ", " a", "a\u00a0", "a\u200b"])
@pytest.mark.parametrize("formula", ["y ~ g", "y ~ C(g)", "y ~ I(g == 'a')"])
def test_levels_that_differ_in_case_or_spaces_are_refused(data, odd, formula):
    data.loc[:4, "g"] = odd
    with pytest.raises(rc.RegcompareError, match="differ only in case or spaces") as error:
        rc.ols(formula, data)
    assert repr(odd) in str(error.value)


def test_such_levels_can_be_declared_or_cleaned(data):
    expected = fit("y ~ g", data)
    genes = data.replace({"a": "AA", "b": "Aa", "c": "aa"})
    assert_same(fit("y ~ g", genes.astype({"g": "category"})), expected)
    assert_same(fit("y ~ C(g, levels=['AA', 'Aa', 'aa'])", genes), expected)
    data.loc[:50, "g"] = data.g.str.upper()
    assert_same(fit("y ~ g.str.lower()", data), expected)


@pytest.mark.parametrize("blank", ["", "  "])
def test_a_blank_is_missing(data, blank):
    data.loc[:2, "g"] = blank
    with pytest.warns(rc.MissingDataWarning, match=r"3 of 120 rows.*g \(3\)"):
        assert_same(fit("y ~ g", data), fit("y ~ g", data.iloc[3:]))


@pytest.mark.parametrize("marker", [" NA", "?", ".", "n/a"])
def test_a_missing_marker_is_not_a_level(data, marker):
    data.loc[:2, "g"] = marker
    with pytest.raises(rc.RegcompareError, match="look like missing values"):
        rc.ols("y ~ g", data)


@pytest.mark.parametrize(
    "dates",
    [
        lambda t: t,
        lambda t: t.dt.tz_localize("UTC"),
        lambda t: t.dt.date,
        lambda t: t - t[0],
        lambda t: t.dt.to_period("D"),
        lambda t: t.astype(str),
        lambda t: t.dt.strftime("%d/%m/%Y"),
    ],
)
def test_dates_are_refused_with_the_conversion(data, dates):
    data["t"] = dates(pd.Timestamp("2020-01-01") + pd.to_timedelta(data.k, "D"))
    with pytest.raises(rc.RegcompareError, match=r"holds dates.*pd\.Time"):
        rc.ols("y ~ t", data)


def test_the_conversion_shown_for_dates_works(data):
    data["t"] = pd.Timestamp("2000-01-01") + pd.to_timedelta(data.k, "D")
    formula = "y ~ I((t - pd.Timestamp('2000-01-01')) / pd.Timedelta(days=1))"
    assert_same(fit(formula, data), fit("y ~ k", data))


def saved(frame, **options):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False, **options)))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: saved(d, sep=";"), "sep=';'"),
        (lambda d: saved(d, sep=";", decimal=","), "decimal=','"),
        (lambda d: saved(d, sep="\t"), r"sep='\\t'"),
        (lambda d: saved(d, decimal=","), "'expend' holds numbers as text.*decimal=','"),
        (lambda d: saved(d.rename(columns=" {} ".format)), "stray characters"),
        (lambda d: saved(pd.concat([d, pd.DataFrame([d.columns], columns=d.columns)])), "repeated"),
        (lambda d: d.rename(columns=str.upper), "Did you mean 'SAT'"),
        (lambda d: pd.concat([d, d.expend], axis=1), "2 columns called 'expend'"),
        (lambda d: pd.concat([d, d.sum().to_frame("all").T]), "index 'all' holds the sums"),
        (lambda d: d.iloc[:0], "No rows"),
        (lambda d: d.assign(expend=np.nan), r"No rows.*expend \(50\)"),
        (lambda d: d.to_numpy(), "not ndarray"),
    ],
)
def test_a_misread_file_is_refused_with_its_cause(sat, damage, cause):
    with pytest.raises(rc.RegcompareError, match=cause):
        rc.compare(["sat ~ expend", "sat ~ expend + log(frac)"], damage(sat))


def test_float32_levels_are_named_as_written():
    dose = np.tile([0.1, 0.2, 1048576.125], 4)
    narrow, y = dose.astype(np.float32), np.arange(12.0) ** 2
    formula = "y ~ C(dose, Treatment(0.2))"
    expected = rc.ols(formula, {"y": y, "dose": dose}).fit()
    for values in (narrow, np.r_[narrow[:6], dose[6:]]):
        fit = rc.ols(formula, {"y": y, "dose": values}).fit()
        pd.testing.assert_series_equal(fit.params, expected.params)
        assert fit.group_means("dose")["term"].tolist() == ["0.1", "0.2", "1048576.125"]
        np.testing.assert_allclose(fit.predict({"dose": dose}), expected.predict())

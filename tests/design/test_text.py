"""Columns are read as what they hold: labels as labels, and disguised numbers never as dummies."""

import numpy as np
import pandas as pd
import pytest
from simulated import simulated

import regcompare as rc


def model_of(values):
    column = np.resize(np.array(values, dtype=object), 120)
    return rc.ols("y ~ v", simulated().assign(v=column), missing="drop")


@pytest.mark.parametrize(
    "levels",
    [
        ["<18", "18-65", ">65"],
        ["<50", ">=50"],
        ["1:100", "1:200"],
        ["10 mg", "20 mg"],
        ["May", "June"],
        [f"site {i}" for i in range(25)],
        [f"{i}-{i + 4}" for i in range(0, 120, 5)],
        [f"2020Q{i}" for i in range(1, 5)],
    ],
)
def test_labels_with_digits_are_levels(levels):
    assert model_of(levels).design.shape[1] == len(levels)


@pytest.mark.parametrize(
    "pattern",
    ["{}.5 km/h", "₹{}", "R$ {},50", "USD {}.50", "${}k", "{} m2", "Jan {}, 2020", "{}jan2020"],
)
def test_numbers_and_dates_in_text_are_refused(pattern):
    with pytest.raises(rc.RegcompareError, match="as text"):
        model_of([pattern.format(i) for i in range(1, 30)])


@pytest.mark.parametrize("values", [["<0.1", "0.4", "1.2"], ["1.5", "#DIV/0!", "#VALUE!"]])
def test_limits_and_spreadsheet_errors_among_numbers_are_refused(values):
    with pytest.raises(rc.RegcompareError, match="na_values"):
        model_of(values)


@pytest.mark.parametrize(
    ("cells", "plain"),
    [
        ([1.5, "", 2], [1.5, None, 2.0]),
        ([1, pd.NaT, 2], [1.0, None, 2.0]),
        ([b"a", b"", b"b"], ["a", None, "b"]),
        ([10**20, 1], [1e20, 1.0]),
    ],
)
def test_odd_cells_give_the_plain_result(cells, plain):
    pd.testing.assert_frame_equal(model_of(cells).design, model_of(plain).design)


def test_arrow_keeps_an_order_that_was_chosen():
    pa = pytest.importorskip("pyarrow")
    data = simulated().astype({"g": pd.CategoricalDtype(list("cab"))})
    ordered = pa.array(data.g.cat.as_ordered())
    for frame in (pa.table(data), data.assign(g=pd.arrays.ArrowExtensionArray(ordered))):
        assert list(rc.ols("y ~ g", frame).design) == ["Intercept", "g[T.a]", "g[T.b]"]

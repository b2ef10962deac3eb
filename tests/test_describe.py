import numpy as np
import pandas as pd
from derived import simulated
from numpy.testing import assert_allclose

import regcompare as rc


def test_describe_covers_the_rows_used(penguins):
    model = rc.ols("log(body_mass_g) ~ bill_length_mm + sex + C(year)", penguins, missing="drop")
    table, used = model.describe(), penguins.dropna()
    expected = used[["body_mass_g", "bill_length_mm"]].describe().T
    assert_allclose(table.drop(columns=["missing", "levels", "mode"]).iloc[:2], expected)
    assert table["missing"].to_dict() == penguins[table.index].isna().sum().to_dict()
    assert table.loc["sex", ["levels", "mode"]].tolist() == [2, used["sex"].mode().item()]
    assert table.loc["year", "levels"] == 3


def test_frequency_weights_count_and_precisions_do_not():
    data = simulated("gaussian")
    repeated = data.loc[data.index.repeat(data["w"])]
    model = rc.ols("y ~ x + z", data, freq_weights="w", weights="t")
    expected = rc.ols("y ~ x + z", repeated, weights="t").describe()
    pd.testing.assert_frame_equal(model.describe(), expected)
    pd.testing.assert_frame_equal(model.correlations(), repeated[["y", "x", "z"]].corr())


def test_a_constant_has_no_correlation():
    found = rc.ols("y ~ x + one", simulated("gaussian").assign(one=0.1)).correlations()
    assert found["one"].isna().all()
    assert np.isfinite(found.loc["y", "x"])

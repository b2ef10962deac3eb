import numpy as np
import pytest
from derived import simulated
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import regcompare as rc
from regcompare.results.variables import quantiles_of


@pytest.fixture
def model(nhefs):
    return rc.glm("death ~ C(exercise) * age + sex + log(wt71)", nhefs, "binomial")


def test_a_grid_crosses_its_axes_and_holds_the_rest(model, nhefs):
    grid = model.grid(age=3, sex=[1, 0])
    assert grid["age"].tolist() == [25, 25, 49.5, 49.5, 74, 74]
    assert grid["sex"].tolist() == [1, 0] * 3
    assert set(grid["wt71"]) == {nhefs["wt71"].median()}
    assert set(grid["exercise"]) == set(nhefs["exercise"].mode())
    assert model.grid(others="mean")["wt71"].item() == pytest.approx(nhefs["wt71"].mean())
    assert model.fit().grid(age=3, sex=[1, 0]).equals(grid)


def test_names_and_words(model, nhefs):
    assert len(model.grid("exercise", "sex", "age")) == 3 * 2 * 50
    assert model.grid({"C(exercise)": 2}, age=40.0).iloc[0, :2].tolist() == [2, 40]
    assert_allclose(model.grid(age="quartiles")["age"], nhefs["age"].quantile([0.25, 0.5, 0.75]))


def test_any_grid_can_be_predicted_for():
    data = simulated("poisson").assign(
        flag=lambda d: d["z"] > 3, gap=lambda d: d["z"].where(d["x"] > 0)
    )
    data["g"] = data["g"].astype("category")
    formula = "y ~ I(g == 'a') + flag + gap.fillna(0) + center(x)"
    fit = rc.glm(formula, data, "poisson", exposure=data["t"], freq_weights="w").fit()
    for grid in (fit.grid("g", "flag"), fit.grid({"(exposure)": [1, 2]}, others="mean")):
        assert fit.predict_interval(grid, kind="observation").notna().all(axis=None)


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 4)), min_size=1))
def test_weighted_quantiles_are_those_of_repeated_rows(pairs):
    values, counts = np.array(pairs).T
    at = [0, 0.25, 0.5, 0.9, 1]
    expected = np.quantile(values.repeat(counts), at)
    assert_allclose(quantiles_of(values, counts * 1.0, at), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"sex": 1}, r"sex=\[1\]"),
        ({"exercise": 20}, "no level 20"),
        ({"agee": 5}, "not a variable"),
        ({"age": "middle"}, "'median'"),
        ({"age": []}, "from 1 to"),
        ({"age": 10**5, "wt71": 10**5}, "from 1 to"),
        ({"others": "mode"}, "others="),
    ],
)
def test_refusals(model, asked, message):
    with pytest.raises(rc.RegcompareError, match=message):
        model.grid(**asked)

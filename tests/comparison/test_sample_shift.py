import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import regcompare as rc


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    x, u, z, e = random.normal(size=(4, 120))
    g = np.where(np.arange(120) % 10 == 0, "a", random.choice(["b", "c"], 120))
    y = x * (1 + u) + (g == "c") + e
    z[(g == "a") | (u > 1)] = np.nan  # the level that sorts first is lost with these rows
    x[5] = np.nan
    columns = {"x": x, "u": u, "z": z, "g": g, "y": y, "w": random.integers(0, 4, 120)}
    return pd.DataFrame(columns, index=np.arange(120) // 2)


def shift(formula, data, term="x", **options):
    options = {"method": "frequentist", "missing": "drop", **options}
    return rc.compare([formula, formula + " + z"], data, **options).sample_shift(term)


def test_dropped_rows_explain_the_move_in_nhefs(nhefs):
    models = rc.nested("death ~ qsmk", ["alcoholhowmuch"])
    cmp = rc.compare(models, nhefs, family="binomial", method="frequentist", missing="drop")
    table = cmp.sample_shift("qsmk", exponentiate=True)
    assert list(table) == ["rows", "nobs", *cmp.fits["Crude"].tidy()]
    assert table["rows"].tolist() == ["own", "common"]
    for row, rows in zip(
        table.itertuples(), (nhefs, nhefs.dropna(subset="alcoholhowmuch")), strict=True
    ):
        (a, b), (c, d) = pd.crosstab(rows["qsmk"], rows["death"]).to_numpy()
        assert (row.nobs, row.estimate) == (len(rows), pytest.approx(a * d / (b * c)))
    adjusted = cmp.tidy("qsmk", exponentiate=True)["estimate"][1]
    assert abs(adjusted - table["estimate"][1]) < 0.2 * abs(adjusted - table["estimate"][0])


def test_centring_stays_that_of_the_common_rows(data):
    centre = data.dropna()["u"].mean()
    expected = smf.ols("y ~ x * c", data.reset_index().assign(c=lambda d: d["u"] - centre)).fit()
    row = shift("y ~ x * center(u)", data).iloc[0]
    assert [row.nobs, row.estimate] == pytest.approx([119, expected.params["x"]])


@pytest.mark.parametrize("g", ["g", "C(g)", "C(g, Treatment)", "C(g, Treatment('b'))"])
def test_a_level_of_the_dropped_rows_does_not_become_the_reference(data, g):
    expected = smf.ols("y ~ x * C(g, Treatment('b'))", data.reset_index()).fit().params
    table = shift(f"y ~ x * {g}", data, ["x", "g"])
    assert table["term"].tolist() == ["x", f"{g}[T.c]"] * 2
    assert table["estimate"][:2].tolist() == pytest.approx(
        expected[["x", "C(g, Treatment('b'))[T.c]"]].tolist()
    )


@pytest.mark.parametrize("option", ["weights", "freq_weights", "sampling_weights", "offset"])
def test_options_and_errors_carry_over(data, option):
    data = data.reset_index(drop=True).convert_dtypes()
    options = {option: data["w"], "cluster": pd.Series(data.index % 20), "missing": "drop"}
    formula = "y ~ x + cr(u, knots=(0,), lower_bound=-1, upper_bound=1) - 1"
    expected = rc.ols(formula, data, **options).fit()
    row = shift(formula, data, **options).iloc[0]
    assert [row.nobs, row.estimate, row.std_error] == pytest.approx(
        [expected.nobs, expected.params["x"], expected.bse["x"]]
    )


def test_a_posterior_is_run_again_with_its_priors_and_seed(data):
    options = {"priors": {"x": rc.Normal(0, 0.1)}, "draws": 400, "seed": 3}
    expected = rc.ols("y ~ x", data, missing="drop").sample(**options).params["x"]
    assert shift("y ~ x", data, method="bayesian", **options)["estimate"][0] == pytest.approx(
        expected
    )


def test_with_no_rows_dropped_the_two_agree(data):
    own, common = shift("y ~ x", data.dropna()).drop(columns="rows").to_numpy().tolist()
    assert own == common


def test_what_would_change_its_meaning_is_refused(data):
    with pytest.raises(rc.RegcompareError, match="depends on the other rows"):
        shift("y ~ x * I(u - u.mean())", data)
    with pytest.raises(rc.RegcompareError, match="level 'a' only in the dropped rows"):
        shift("y ~ x * C(g, Sum)", data)
    beside = shift("y ~ x + C(g, Sum)", data)["estimate"]
    np.testing.assert_allclose(beside, shift("y ~ x + g", data)["estimate"])

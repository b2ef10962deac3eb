import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from approximate import both
from scipy import linalg, special

import regcompare as rc

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "change.json").read_text())
NUMBERS = ["estimate", "std_error", "conf_low", "conf_high"]


def simulated(n=60, seed=0):
    random = np.random.default_rng(seed)
    z, v, u, e = random.normal(size=(4, n))
    g = np.arange(n) % 3
    x = 0.5 * z + 0.3 * g + u
    event = random.binomial(1, special.expit(x + 2 * v))
    columns = {"x": x, "z": z, "v": v, "g": g, "y": x + z + v + g + e, "event": event}
    return pd.DataFrame({**columns, "w": random.uniform(0.5, 2, n), "c": np.arange(n) % 15})


def fitted(models, data, **options):
    return rc.compare(models, data, method="frequentist", **options)


@pytest.mark.parametrize("case", REFERENCE["decompose"])
def test_shares_are_minus_those_of_pyfixest(case):
    models = rc.nested(case["smaller"], [" + ".join(case["shares"])])
    table = fitted(models, rc.datasets.load(case["data"]), missing="drop").decompose(case["term"])
    assert list(table) == ["term", "covariate", "method", *NUMBERS, "inference"]
    assert table["covariate"].tolist() == list(case["shares"])
    assert (-table["estimate"]).tolist() == pytest.approx(list(case["shares"].values()), rel=1e-9)


@pytest.mark.parametrize(
    ("y", "options", "last"),
    [
        ("y", {}, ["v", "v"]),
        ("y", {"weights": "w", "offset": "w"}, ["v", "v"]),
        ("y", {"priors": {"*": rc.Normal(0, 0.5)}}, ["v", "(priors)"]),
        ("y", {"dispersion": "~ w"}, ["(reweighting)"] * 2),
        ("event", {"family": "binomial"}, ["(nonlinearity)"] * 2),
    ],
)
def test_shares_sum_to_the_change_in_both_methods(y, options, last):
    models = rc.nested(f"{y} ~ x", ["z", "C(g) + v"])
    cmp = both(models, simulated(), **options)
    terms = ["Intercept", "x"]
    shares, change = cmp.decompose(terms), cmp.change(terms).iloc[4:]
    sums = shares.groupby(["method", "term"], sort=False)["estimate"].sum()
    np.testing.assert_allclose(sums, change["estimate"], rtol=0, atol=1e-10)
    assert shares.groupby("method", sort=False)["covariate"].last().tolist() == last


def test_errors_are_those_of_leaving_out_each_row():
    data = simulated()
    X = np.c_[data["x"], np.ones(60), data["z"], data["g"] == 1, data["g"] == 2, data["y"]]
    X = X * np.sqrt(data[["w"]].to_numpy())

    def shares(M):
        parts = -linalg.lstsq(M[:, :2], M[:, 2:5])[0][0] * linalg.lstsq(M[:, :5], M[:, 5])[0][2:]
        return np.array([parts[0], parts[1:].sum()])

    moves = [shares(np.delete(X, i, axis=0)) - shares(X) for i in range(60)]
    table = fitted(["y ~ x", "y ~ x + z + C(g)"], data, weights="w").decompose("x")
    np.testing.assert_allclose(table["std_error"], linalg.norm(moves, axis=0), rtol=1e-9)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize(
    "models",
    [
        ["y ~ x", "y ~ x + C(g)"],
        ["y ~ 0 + x", "y ~ 0 + x + z"],
        ["y ~ x + z", "y ~ x + bs(z, df=4)"],  # nested by span, and not by name
    ],
)
def test_a_single_share_is_the_change_with_its_interval(models, clustered):
    cmp = fitted(models, simulated(), cluster="c") if clustered else both(models, simulated())
    np.testing.assert_allclose(cmp.decompose("x")[NUMBERS], cmp.change("x")[NUMBERS], rtol=1e-8)


def test_order_and_origin_of_the_covariates_do_not_matter():
    data = simulated()
    a = fitted(["y ~ x", "y ~ x + z + v"], data).decompose("x")
    b = fitted(["y ~ x", "y ~ v + z + x"], data.assign(z=data["z"] + 1e7)).decompose("x")
    np.testing.assert_allclose(a[NUMBERS], b[NUMBERS][::-1], rtol=1e-6)


def test_logit_shares_are_those_of_the_refit_on_residuals():
    # Karlson, Holm and Breen's own recipe: replace the covariates by their residuals on x.
    data = simulated(300)
    base = sm.add_constant(data["x"]).to_numpy()
    Z = data[["z", "v"]].to_numpy()
    full, reduced = (
        sm.Logit(data["event"].to_numpy(), np.c_[base, M]).fit(disp=0).params[1]
        for M in (Z, Z - base @ linalg.lstsq(base, Z)[0])
    )
    table = fitted(["event ~ x", "event ~ x + z + v"], data, family="binomial").decompose("x")
    assert table["estimate"][:2].sum() == pytest.approx(full - reduced, rel=1e-6)


def test_non_collapsibility_is_not_called_confounding():
    models = ["event ~ x", "event ~ x + v"]
    cmp = both(models, simulated(20_000), family="binomial")
    table, change = cmp.decompose("x").set_index("covariate"), cmp.change("x")["estimate"]
    assert (change > 0.3).all()
    assert (table["estimate"]["v"].abs() < 3 * table["std_error"]["v"]).all()
    np.testing.assert_allclose(table["estimate"]["(nonlinearity)"], change, rtol=0.1)


def test_counts_of_trials_give_the_shares_of_their_single_rows():
    data = simulated(400).assign(x=lambda d: (d["x"] > 0) * 1, v=lambda d: d["v"].round())
    counts = data.groupby(["x", "v"], as_index=False)["event"].agg(["sum", "size"])
    counts = counts.assign(yes=counts["sum"], no=counts["size"] - counts["sum"])
    a, b = (
        fitted([f"{y} ~ x", f"{y} ~ x + v"], d, family="binomial").decompose("x")["estimate"]
        for y, d in (("event", data), ("yes + no", counts))
    )
    np.testing.assert_allclose(a, b, rtol=1e-6)


def test_collinear_covariates_have_no_shares_of_their_own():
    with pytest.warns(rc.EstimabilityWarning):
        cmp = both(["y ~ x", "y ~ x + z + I(2 * z) + v"], simulated())
    assert cmp.decompose("x")["estimate"].isna().tolist() == [True, True, False] * 2


def test_refusals_name_the_way_out():
    cmp = fitted({"A": "y ~ x", "B": "y ~ x + z", "C": "y ~ x + v"}, simulated())
    cases = {
        "does not nest": {"against": "B"},
        "Swap them": {"model": "A", "against": "B"},
        "adds no term": {"model": "A"},
        "not one of": {"model": "D"},
    }
    for message, options in cases.items():
        with pytest.raises(rc.RegcompareError, match=message):
            cmp.decompose("x", **options)
    with pytest.raises(rc.RegcompareError, match="must be in both"):
        cmp.decompose("v")


def test_a_collinear_term_has_no_shares(sat):
    models = rc.nested("sat ~ expend + I(2 * expend) + ratio", ["frac"])
    with pytest.warns(rc.EstimabilityWarning):
        cmp = rc.compare(models, sat, method="frequentist")
    table = cmp.decompose(["expend", "I(2 * expend)", "ratio"])
    assert table[["estimate", "std_error"]].iloc[:2].isna().all(axis=None)
    assert table["estimate"].iloc[2] == pytest.approx(cmp.change("ratio")["estimate"].item())

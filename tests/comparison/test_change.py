import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from approximate import both
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, special

import regcompare as rc

PAIR = {"Crude": "y ~ x", "Adjusted": "y ~ x + z"}
NUMBERS = ["estimate", "std_error", "conf_low", "conf_high"]


def simulated(n=80, seed=0):
    random = np.random.default_rng(seed)
    z, u, v, e = random.normal(size=(4, n))
    x = 0.5 * z + u
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "v": v + x,
            "y": x + z + np.exp(z / 2) * e,
            "event": random.binomial(1, special.expit(0.5 * x + z)),
            "w": random.uniform(0.5, 2, n),
            "f": random.integers(1, 4, n),
            "g": np.arange(n) % 16,
        }
    )


def fitted(models, data, **options):
    return rc.compare(models, data, method="frequentist", **options)


def test_sat_change_has_the_joint_error_and_not_that_of_independent_fits(sat):
    cmp = fitted(rc.nested("sat ~ expend + log(frac)", ["ratio"]), sat)
    table = cmp.change("expend")
    columns = "model against method term estimate std_error conf_low conf_high p_value percent"
    assert list(table) == [*columns.split(), "inference", "note"]
    assert table.loc[0, NUMBERS[:2]].tolist() == pytest.approx([0.53, 1.03], abs=0.005)
    assert table["percent"][0] == pytest.approx(100 * (11.665 / 11.130 - 1), abs=0.01)
    half = special.stdtrit(46, 0.975) * table["std_error"][0]
    assert table["conf_high"][0] - table["estimate"][0] == pytest.approx(half)


@pytest.mark.parametrize("option", [None, "weights", "sampling_weights"])
def test_hc3_error_is_that_of_leaving_out_each_row_in_models_that_do_not_nest(option):
    data = simulated()
    root = np.sqrt(data["w"].to_numpy() if option else np.ones(len(data)))

    def gap(keep):
        A, B = (np.c_[data[["x", c]], np.ones(len(data))] * root[:, None] for c in "zv")
        y = (data["y"].to_numpy() * root)[keep]
        return linalg.lstsq(B[keep], y)[0][0] - linalg.lstsq(A[keep], y)[0][0]

    rows = np.arange(len(data))
    moves = np.array([gap(rows != i) for i in rows]) - gap(rows)
    options = {option: "w"} if option else {}
    row = fitted(["y ~ x + z", "y ~ x + v"], data, **options).change("x").iloc[0]
    assert [row.estimate, row.std_error] == pytest.approx([gap(rows), linalg.norm(moves)], rel=1e-9)


@pytest.mark.parametrize(("y", "family"), [("y", "Gaussian"), ("event", "Binomial")])
def test_cluster_error_is_that_of_the_stacked_regression(y, family):
    data = simulated(160)
    X = linalg.block_diag(*(sm.add_constant(data[c]) for c in (["x"], ["x", "z"])))
    stacked = sm.GLM(np.tile(data[y], 2), X, getattr(sm.families, family)()).fit(
        cov_type="cluster", cov_kwds={"groups": np.tile(data["g"], 2), "use_correction": False}
    )
    L = np.array([0, -1, 0, 1, 0])
    variance = L @ stacked.cov_params() @ L * 16 / 15 * 159 / 157
    cmp = fitted([f"{y} ~ x", f"{y} ~ x + z"], data, family=family.lower(), cluster="g")
    row = cmp.change("x").iloc[0]
    assert [row.estimate, row.std_error**2] == pytest.approx(
        [L @ stacked.params, variance], rel=1e-6
    )
    assert row.inference == "joint cluster sandwich"


def test_logit_error_follows_the_one_step_deletions_of_statsmodels():
    data = simulated(200)
    moves = []
    for columns in (["x"], ["x", "z"]):
        X = sm.add_constant(data[columns]).to_numpy()
        fit = sm.GLM(data["event"].to_numpy(), X, sm.families.Binomial()).fit(tol=1e-12)
        moves.append(fit.get_influence().d_params[:, 1])
    row = fitted(["event ~ x", "event ~ x + z"], data, family="binomial").change("x").iloc[0]
    assert row.std_error == pytest.approx(linalg.norm(moves[1] - moves[0]), rel=1e-6)
    assert "decompose" in row.note


@pytest.mark.parametrize("options", [{}, {"cluster": "g"}])
@pytest.mark.parametrize("scale", [None, "ratio"])
def test_frequency_weights_are_repeated_rows(options, scale):
    data, models = simulated(), ["event ~ x", "event ~ x + z"]
    a = fitted(models, data, family="binomial", freq_weights="f", **options)
    b = fitted(models, data.loc[data.index.repeat(data["f"])], family="binomial", **options)
    pd.testing.assert_frame_equal(a.change("x", scale=scale), b.change("x", scale=scale), rtol=1e-6)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([1e-6, 1.0, 1e6]))
def test_row_order_origin_and_units_do_not_matter(seed, unit):
    data = simulated(40, seed)
    other = data.sample(frac=1, random_state=seed).assign(
        x=lambda d: d["x"] * unit, z=lambda d: d["z"] + 1e6, y=lambda d: d["y"] + 1e5
    )
    a, b = (fitted(PAIR, each).change("x")[NUMBERS] for each in (data, other))
    np.testing.assert_allclose(a, b * unit, rtol=1e-6)


def test_blocks_of_rows_and_finished_results_give_the_same_table(monkeypatch):
    data = simulated()
    whole = fitted(PAIR, data, cluster="g").change("x")
    monkeypatch.setattr("regcompare.design.sample.BLOCK_ROWS", 7)
    fits = {name: rc.ols(formula, data, cluster="g").fit() for name, formula in PAIR.items()}
    pd.testing.assert_frame_equal(rc.compare(fits).change("x"), whole)


def test_averaged_ratio_changes_on_the_log_scale_with_the_error_of_the_jackknife():
    data = simulated(150).assign(t=lambda d: (d["x"] > 0).astype(int))

    M = np.c_[np.ones(150), data[["t", "z", "event"]]]

    def gap(M):
        logs = []
        for k in (2, 3):
            X, beta = M[:, :k], np.zeros(k)
            for _ in range(7):
                p = special.expit(X @ beta)
                beta += np.linalg.solve(X.T * (p * (1 - p)) @ X, X.T @ (M[:, 3] - p))
            low, high = (special.expit(X @ beta + (t - X[:, 1]) * beta[1]).mean() for t in (0, 1))
            logs.append(np.log(high / low))
        return logs[1] - logs[0]

    moves = np.array([gap(np.delete(M, i, axis=0)) for i in data.index]) - gap(M)
    cmp = both(["event ~ t", "event ~ t + z"], data, family="binomial", draws=1000)
    fit, posterior = cmp.change("t", scale="ratio").itertuples()
    assert fit.estimate == pytest.approx(gap(M), rel=1e-8)
    assert fit.std_error == pytest.approx(linalg.norm(moves), rel=0.02)  # one step, not a refit
    assert posterior.std_error == pytest.approx(fit.std_error, rel=0.1)
    assert posterior.estimate == pytest.approx(fit.estimate, abs=0.15 * fit.std_error)


def test_linear_effect_changes_as_the_coefficient_does():
    cmp = both(PAIR, simulated())
    np.testing.assert_allclose(
        cmp.change("x", scale="difference", step=2)[NUMBERS], 2 * cmp.change("x")[NUMBERS]
    )


def test_steps_factors_and_models_without_the_term(penguins):
    models = {
        "A": "body_mass_g ~ species",
        "B": "body_mass_g ~ C(species) + sex",
        "none": "body_mass_g ~ sex",
        "C": "body_mass_g ~ species + sex + flipper_length_mm",
    }
    cmp = fitted(models, penguins, missing="drop")
    table = cmp.change("species")
    assert table["model"].tolist() == ["B", "B", "C", "C"]
    assert table["term"].tolist() == ["species[T.Chinstrap]", "species[T.Gentoo]"] * 2
    back = cmp.change("species[T.Gentoo]", against="C").set_index("model")
    assert back["estimate"]["A"] == pytest.approx(-table["estimate"][3])
    assert cmp.change("species", against="previous")["against"].tolist() == ["A", "A"]
    level = cmp.change("species[T.Gentoo]", scale="difference")
    np.testing.assert_allclose(level[NUMBERS], table[NUMBERS][1::2])


def test_a_level_with_one_row_blanks_only_the_errors_that_it_decides():
    data = simulated().assign(h=["solo"] + ["a", "b"] * 39 + ["a"])
    models = ["y ~ x + h", "y ~ x + h + z"]
    cmp = fitted(models, data)
    without = fitted(models, data[1:]).change("x")
    assert cmp.change("x")["std_error"][0] == pytest.approx(without["std_error"][0])
    with pytest.warns(rc.EstimabilityWarning, match="leverage 1"):
        assert cmp.change("h")["std_error"].isna().tolist() == [False, True]


def test_two_spellings_of_one_model_have_no_change_to_test():
    table = both(["y ~ x + z", "y ~ x + I(z / 10 + 3)"], simulated(40)).change("x")
    assert (table[NUMBERS] == 0).all(axis=None) and table["p_value"].isna().all()
    assert table["note"].tolist() == ["", "Few rows: may be too narrow"]


def test_a_collinear_term_has_no_change_in_either_method():
    with pytest.warns(rc.EstimabilityWarning):
        cmp = both(["y ~ x + z", "y ~ x + z + twice + v"], simulated().eval("twice = 2 * x"))
    assert cmp.change("x")[NUMBERS].isna().all(axis=None)
    assert cmp.change("z")[NUMBERS].notna().all(axis=None)


def test_refusals_name_the_way_out():
    data = simulated()
    cmp, gappy = fitted(PAIR, data), data.assign(z=data["z"].where(data.index > 3))
    links = [rc.glm("event ~ x", data, "binomial", link).fit() for link in ("logit", "probit")]
    mixed = [rc.ols("y ~ x", data).fit(), rc.ols("y ~ x + z", data, cluster="g").fit()]
    cases = {
        "only in 'Adjusted'": lambda: cmp.change("z"),
        "No model has": lambda: cmp.change("q"),
        "not a coefficient": lambda: cmp.change("sigma"),
        "not one of 'Crude'": lambda: cmp.change("x", against="crude"),
        "step= applies": lambda: cmp.change("x", step=2),
        "not a variable": lambda: cmp.change("q", scale="difference"),
        "two models": lambda: fitted(["y ~ x"], data).change("x"),
        "one outcome": lambda: fitted(["y ~ x", "v ~ x"], data).change("x"),
        "different rows": lambda: fitted(PAIR, gappy, rows="each", missing="drop").change("x"),
        "different scales": lambda: rc.compare(links).change("x"),
        "cluster": lambda: rc.compare(mixed).change("x"),
    }
    for message, call in cases.items():
        with pytest.raises(rc.RegcompareError, match=message):
            call()
    assert abs(rc.compare(links).change("x", scale="difference")["estimate"][0]) < 0.01


def test_intervals_cover_when_the_variance_depends_on_the_added_covariate():
    # A short run of the benchmark. The bound is 2.5 binomial SDs below 95%.
    script = Path(__file__).parents[2] / "benchmarks" / "change_coverage.py"
    if not script.exists():
        pytest.skip("the benchmarks are not in this copy")
    benchmark = runpy.run_path(str(script))
    scenario = benchmark["SCENARIOS"]["variance depends on the added covariate"]
    found = benchmark["coverage"](scenario, 80, 400)
    assert list(found.index) == ["frequentist", "bayesian"]
    assert found.between(0.89, 0.99).all()

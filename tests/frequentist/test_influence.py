import numpy as np
import pytest
from r_fits import SIM, aliased, fit_like, r_cases, separated
from scipy import stats

import regcompare as rc
from regcompare.design import sample


@r_cases("influence")
def test_measures_match_r(case):
    table = fit_like(case).influence().iloc[:4]
    for name, expected in case["influence"].items():
        # R signs DFBETAS by the residual, which is backwards for a falling link: see below.
        sign = -1 if case.get("link") == "inverse" and "dfbetas" in name else 1
        np.testing.assert_allclose(sign * table[name], expected, rtol=1e-6, err_msg=name)


def test_dfbetas_under_the_inverse_link_have_the_sign_of_a_refit():
    fit, without = (rc.glm("size ~ x", data, "gamma", "inverse").fit() for data in (SIM, SIM[1:]))
    found = fit.influence().iloc[0].filter(like="dfbetas")
    assert list(np.sign(found)) == list(np.sign(fit.params - without.params))


def test_a_weighted_fit_agrees_with_leaving_the_row_out():
    fit, without = (rc.ols("y ~ x + g", data, weights="w").fit() for data in (SIM, SIM.drop(7)))
    row = fit.influence().loc[7]
    moved = (fit.params - without.params) / (fit.bse * without.sigma / fit.sigma)
    np.testing.assert_allclose(row.filter(like="dfbetas"), moved)
    shift = SIM["w"] @ (fit.predict(SIM) - without.predict(SIM)) ** 2
    assert row["cooks_distance"] == pytest.approx(shift / (4 * fit.scale))


@r_cases("log_extra")
def test_joint_fits_have_a_hat_matrix_and_the_direction_of_a_refit(case):
    fit = fit_like(case)
    table = fit.influence()
    assert table["leverage"].sum() == pytest.approx(5)
    row = table["dfbetas[x]"].abs().idxmax()
    without = rc.glm(
        case["formula"], SIM.drop(row), case["family"], **case.get("options", {})
    ).fit()
    moved = (fit.params["x"] - without.params["x"]) / fit.bse["x"]
    assert table.loc[row, "dfbetas[x]"] == pytest.approx(moved, rel=0.35)  # one step, sigma held


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("gaussian", lambda rng, mu, w: rng.normal(mu, w**-0.5)),
        ("student_t", lambda rng, mu, w: mu + rng.standard_t(3, len(w)) / w**0.5),
        ("gamma", lambda rng, mu, w: rng.gamma(2 * w, np.exp(mu) / (2 * w))),
        ("poisson", lambda rng, mu, w: rng.poisson(np.exp(mu))),
        ("negative_binomial", lambda rng, mu, w: rng.negative_binomial(2, 2 / (2 + np.exp(mu)))),
        ("binomial", lambda rng, mu, w: rng.binomial(w, 1 / (1 + np.exp(-mu))) / w),
    ],
)
def test_quantile_residuals_of_a_true_model_are_standard_normal(family, draw):
    rng = np.random.default_rng(1)
    x, w = rng.normal(size=4000), rng.integers(1, 6, 4000)
    data = {"y": draw(rng, x / 2, w), "x": x, "w": w}
    fit = rc.glm("y ~ x", data, family, weights=None if family == "poisson" else "w").fit()
    assert stats.kstest(fit.influence()["quantile_residual"], "norm").statistic < 0.02


def test_the_table_does_not_depend_on_blocks_and_keeps_the_index(monkeypatch):
    fit = rc.glm("over ~ x", SIM.set_index("g"), "negative_binomial").fit()
    whole = fit.influence(dfbetas=False)
    monkeypatch.setattr(sample, "BLOCK_ROWS", 7)
    np.testing.assert_allclose(fit.influence(dfbetas=False), whole)
    assert list(whole.index) == list(SIM["g"])
    assert not whole.equals(fit.influence(dfbetas=False, seed=1))


def test_leverage_one_aliasing_and_separation_give_nan_only_where_they_must():
    table = rc.ols("y ~ x + lone", SIM.assign(lone=SIM.index == 3)).fit().influence()
    assert table.loc[3, "leverage"] == pytest.approx(1)
    assert list(table.index[table["student_residual"].isna()]) == [3]
    for fit, column in [(aliased(), "both"), (separated(), "g[T.c]")]:
        table = fit.influence()
        assert list(table.columns[table.isna().any()]) == [f"dfbetas[{column}]"]

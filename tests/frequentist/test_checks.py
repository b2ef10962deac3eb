import numpy as np
import pandas as pd
import pytest
from r_fits import SIM, R, aliased, fit_like, r_cases, separated

import regcompare as rc
from regcompare.design import sample


def doubts(fit):
    table = fit.check()
    return set(table.index[table["verdict"] == "doubtful"])


@pytest.fixture
def data():
    rng = np.random.default_rng(2)
    data = pd.DataFrame(rng.normal(size=(400, 3)), columns=["x", "z", "e"])
    return data.assign(skewed=rng.exponential(size=400), over=rng.negative_binomial(1, 0.2, 400))


def test_the_tests_are_those_of_r():
    table, r = rc.ols("y ~ x + h + z", SIM).fit().check(), R["other"]
    assert table.loc["linearity", "value"] == pytest.approx(r["curvature"])
    assert table.loc["spread", "p_value"] == pytest.approx(r["breusch_pagan"])
    assert table.loc["normality", "p_value"] == pytest.approx(r["shapiro"], rel=1e-5)
    table = rc.ols("heavy ~ x + h + z", SIM).fit().check()
    assert table.loc["outliers", "p_value"] == pytest.approx(r["outlier"])


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ("x + z + e", set()),
        ("x + 0.4 * z**2 + e", {"linearity"}),
        ("x + e * (1 + 0.6 * (z > 0))", {"spread"}),
        ("x + skewed**0.7", {"normality"}),
        ("x + e + 6 * (data.index == 5)", {"outliers", "normality"}),
    ],
)
def test_each_fault_is_found_and_no_other(data, outcome, expected):
    y = eval(outcome, {"data": data, **data})
    assert doubts(rc.ols("y ~ x + z", data.assign(y=y)).fit()) == expected


def test_faults_of_the_design_and_of_counts(data):
    assert doubts(rc.ols("e ~ x + I(x + z / 10)", data).fit()) == {"collinearity"}
    assert "rows per parameter" in doubts(rc.glm("I(e > 1.8) ~ x + z", data, "binomial").fit())
    assert "overdispersion" in doubts(rc.glm("over ~ x", data, "poisson").fit(cov_type="HC3"))
    assert doubts(rc.glm("over ~ x", data, "negative_binomial").fit()) == set()
    data.loc[9, ["x", "e"]] = 30, 20
    assert "row 9" in rc.ols("e ~ x", data).fit().check().loc["influence", "finding"]


@pytest.mark.parametrize("options", [{}, {"cluster": "site"}])
def test_frequencies_are_repeated_rows(options):
    short = rc.ols("heavy ~ x + z + g", SIM, freq_weights="f", **options).fit().check()
    long = rc.ols("heavy ~ x + z + g", SIM.loc[SIM.index.repeat(SIM["f"])], **options).fit().check()
    np.testing.assert_allclose(short[["value", "p_value"]], long[["value", "p_value"]])


def test_the_robust_linearity_test_sums_scores_by_cluster_across_blocks(monkeypatch):
    fit = rc.ols("y ~ x", SIM, cluster="site").fit()
    whole = fit.check()
    pulls = (fit.resid * rc.ols("v ~ x", SIM.assign(v=SIM["x"] ** 2)).fit().resid).groupby(
        SIM["site"]
    )
    expected = abs(pulls.sum().sum()) / np.linalg.norm(pulls.sum())
    assert whole.loc["linearity", "value"] == pytest.approx(expected)
    monkeypatch.setattr(sample, "BLOCK_ROWS", 7)
    np.testing.assert_allclose(fit.check()["value"], whole["value"])


@r_cases()
def test_every_model_gets_a_value_or_a_reason(case):
    table = fit_like(case).check()
    assert len(table) == 8
    assert list(table["value"].isna()) == list(table["verdict"] == "not checked")


def test_degenerate_fits():
    assert "collinearity" in doubts(aliased())
    assert separated().check().loc["linearity", "verdict"] == "ok"
    assert doubts(rc.ols("y ~ 1", SIM).fit()) <= {"normality", "outliers"}
    for fit in (rc.ols("y ~ x", SIM[:3]).fit(), rc.ols("v ~ x", SIM.assign(v=2 * SIM["x"])).fit()):
        assert fit.check().loc["normality", "verdict"] == "not checked"


def test_sentences_are_shown_whole_and_as_text():
    data = SIM.assign(**{"<b>": SIM["x"], "v": SIM["x"] ** 2 + SIM["z"] / 5})
    table = rc.ols('v ~ Q("<b>")', data).fit().check()
    assert all(finding in repr(table) for finding in table["finding"])
    assert "&lt;b&gt;. Try a log, a square or a spline." in table._repr_html_()


def test_a_separated_column_adds_no_test_of_linearity(data):
    data = data.assign(y=data.e > data.x, sure=0)
    data.loc[data.index[data.y][:2], "sure"] = 1
    with pytest.warns(rc.EstimabilityWarning):
        fit = rc.glm("y ~ x + sure", data, "binomial").fit()
    rest = rc.glm("y ~ x", data[data.sure == 0], "binomial").fit()
    ours, expected = (each.check().loc["linearity", "p_value"] for each in (fit, rest))
    assert ours == pytest.approx(expected, rel=1e-4)
    assert ours < 0.99

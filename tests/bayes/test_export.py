import numpy as np
import pytest
from simulated import simulated

import regcompare as rc
from regcompare.bayes import export

arviz = pytest.importorskip("arviz")


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("I(y / 2) ~ I(x / 10) + g + draw", {"family": "gaussian", "freq_weights": "w"}),
        ("y ~ x", {"family": "student_t", "dispersion": "~ g"}),
        ("n + k ~ x", {"family": "binomial"}),
    ],
)
def test_arviz_summarises_and_cross_validates_as_we_do(formula, options):
    post = rc.glm(formula, simulated().eval("draw = z"), **options).sample(draws=1000, seed=1)
    exported = post.to_arviz()
    summary = arviz.summary(exported, round_to="none")
    np.testing.assert_allclose(summary["mean"], post.draws.mean())
    np.testing.assert_allclose(summary["ess_bulk"], post.diagnostics()["ess_bulk"], rtol=0.01)
    theirs = arviz.loo(exported)
    elpd = theirs.elpd_loo if arviz.__version__.startswith("0.") else theirs.elpd
    assert elpd == pytest.approx(post.loo().elpd, abs=0.1)


def test_a_prior_goes_in_its_own_group(sat):
    exported = rc.ols("sat ~ expend", sat).sample_prior(draws=200, seed=1).to_arviz()
    assert exported["prior"]["expend"].shape == (1, 200)


def test_refuses_a_huge_log_likelihood(sat, monkeypatch):
    monkeypatch.setattr(export, "MAX_CELLS", 1000)
    post = rc.ols("sat ~ expend", sat).sample(draws=400, seed=1)
    with pytest.raises(rc.RegcompareError, match="log_likelihood=False"):
        post.to_arviz()
    assert post.to_arviz(log_likelihood=False)["posterior"]["sigma"].size == 400

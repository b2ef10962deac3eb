"""R-hat and ESS against arviz-stats."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal

from regcompare.bayes import convergence


@pytest.mark.parametrize("shape", [(40, 100), (4, 25), (1, 501), (6, 333)])
@pytest.mark.parametrize("memory", [-0.5, 0.0, 0.6, 0.99])
def test_diagnostics_match_arviz(shape, memory):
    noise = np.random.default_rng(0).standard_t(4, (3, *shape))
    x = signal.lfilter([1], [1, -memory], noise)
    x[1] = x[1].round(1)  # ties, as rejections make
    x[2] += np.arange(shape[0])[:, None] / 10
    found = convergence.diagnose(x.transpose(1, 2, 0))
    assert found["ess_bulk"] == pytest.approx(array_stats.ess(x, method="bulk"))
    assert found["ess_tail"] == pytest.approx(array_stats.ess(x, method="tail", prob=(0.05, 0.95)))
    mcse = convergence.mcse_mean(1e-30 * x.transpose(1, 2, 0))
    assert 1e30 * mcse == pytest.approx(array_stats.mcse(x, method="mean"))
    if shape[0] > 1:
        assert found["r_hat"] == pytest.approx(array_stats.rhat(x))


def test_frozen_chains_break_the_promise():
    chains = np.random.default_rng(0).normal(size=(8, 100, 2))
    assert convergence.shortfall(convergence.diagnose(chains), 800) is None
    for frozen in (0.1, np.arange(8)[:, None] / 10):
        chains[..., 1] = frozen
        assert "R-hat" in convergence.shortfall(convergence.diagnose(chains), 800)

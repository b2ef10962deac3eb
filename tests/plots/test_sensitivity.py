import matplotlib.pyplot as plt
import numpy as np
import pytest
from figures import assert_tidy

import regcompare as rc


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    ("show", "name"), [("estimate", "robustness_value"), ("t", "robustness_value_alpha")]
)
def test_the_dashed_line_meets_the_diagonal_at_the_robustness_value(sat, show, name):
    fit = rc.ols("sat ~ expend + log(frac) + ratio", sat).fit()
    ax = rc.plots.sensitivity(fit, "expend", benchmark="ratio", show=show)
    x, y = ax.collections[-1].get_paths()[0].vertices.T
    order = np.argsort(x - y)
    crossing = np.interp(0, (x - y)[order], x[order])
    assert crossing == pytest.approx(fit.sensitivity("expend")[name], abs=1e-3)
    bounds = fit.sensitivity_bounds("expend", "ratio")[["r2_term", "r2_outcome"]]
    np.testing.assert_allclose([line.get_xydata()[0] for line in ax.lines[1:]], bounds)
    assert_tidy(ax.figure)


def test_refusals(sat):
    model = rc.ols("sat ~ expend", sat)
    with pytest.raises(rc.RegcompareError, match="least-squares fit"):
        rc.plots.sensitivity(model, "expend")
    with pytest.raises(rc.RegcompareError, match="classical errors"):
        rc.plots.sensitivity(model.fit(cov_type="HC3"), "expend", show="t")

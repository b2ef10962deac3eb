import matplotlib.pyplot as plt
import numpy as np
import pytest
from figures import assert_tidy, words

import regcompare as rc

COVARIATES = ["age", "sex", "race", "C(education)", "smokeyrs", "wt71", "ht", "asthma", "polio"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_each_estimate_stands_above_its_own_covariates(nhefs):
    curve = rc.specification_curve("death ~ qsmk", nhefs, COVARIATES[:3], family="binomial")
    top, grid = curve.plot(width="single").axes
    (line,) = (line for line in top.lines if line.get_label() == "estimates")
    assert (np.diff(line.get_ydata()) > 0).all() and top.get_yscale() == "log"
    names, marks = [t.get_text() for t in grid.get_yticklabels()], grid.lines[0].get_xydata()
    ratios = curve.tidy(exponentiate=True).set_index("covariates")["estimate"]
    for x, y in line.get_xydata():
        assert y == ratios[" + ".join(names[int(row)] for at, row in marks if at == x)]
    assert_tidy(top.figure)


def test_many_specifications_shade_the_grid(nhefs):
    figure = rc.specification_curve("death ~ qsmk", nhefs, COVARIATES).plot()
    shares = np.reshape(figure.axes[1].collections[0].get_array(), (9, -1))
    np.testing.assert_allclose(shares.mean(axis=1), 0.5)
    assert shares[0, 0] == 1 and shares[0, -1] == 0  # age brings the estimate down
    assert "512 specifications" in words(figure)
    assert_tidy(figure)

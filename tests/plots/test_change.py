import matplotlib.pyplot as plt
import numpy as np
import pytest
from approximate import both
from figures import assert_tidy, words

import regcompare as rc


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def cmp():
    models = rc.nested("sat ~ expend", {"$10-$20": "log(frac)", "All": "ratio + salary"})
    return both(models, rc.datasets.load("sat"))


@pytest.mark.parametrize("width", [None, "single"])
def test_each_step_is_drawn_at_its_change(cmp, width):
    ax = rc.plots.change(cmp, "expend", width=width)
    table = cmp.change("expend", against="previous")
    for method, spans in zip(["frequentist", "bayesian"], ax.collections, strict=True):
        rows = table[table["method"] == method]
        (marks,) = (line for line in ax.lines if line.get_label() == method)
        np.testing.assert_allclose(marks.get_xdata(), rows["estimate"])
        np.testing.assert_allclose(
            np.array(spans.get_segments())[..., 0], rows[["conf_low", "conf_high"]]
        )
    assert [text.get_text() for text in ax.get_yticklabels()] == ["$10-$20", "All"]
    assert "Bayesian bootstrap" in words(ax.figure)
    assert_tidy(ax.figure)


def test_the_waterfall_runs_from_one_estimate_to_the_other(cmp, tmp_path):
    ax = rc.plots.waterfall(cmp.decompose("expend"), method="frequentist", path=tmp_path / "w.svg")
    edges = np.array([(bar.get_x(), bar.get_x() + bar.get_width()) for bar in ax.patches])
    ends = [cmp.fits[name].params["expend"] for name in ("Crude", "All")]
    np.testing.assert_allclose([edges[0, 0], edges[-1, 1]], ends)
    np.testing.assert_allclose(edges[1:, 0], edges[:-1, 1])
    labels = [text.get_text() for text in ax.get_yticklabels()]
    assert labels == ["Crude", "log(frac)", "ratio", "salary", "All"]
    assert (tmp_path / "w.svg").stat().st_size
    assert_tidy(ax.figure)


def test_a_factor_in_a_logit_has_a_panel_for_each_level(nhefs):
    models = rc.nested("death ~ C(exercise)", ["age + sex"])
    cmp = rc.compare(models, nhefs, family="binomial", method="frequentist")
    for picture in (rc.plots.change, rc.plots.waterfall):
        figure = picture(cmp, "exercise")
        assert len(figure.axes) == 2 and "rescaling" in words(figure)
        assert_tidy(figure)


def test_refusals(cmp):
    with pytest.raises(rc.RegcompareError, match="a comparison and a term"):
        rc.plots.change(cmp)
    with pytest.raises(rc.RegcompareError, match="drawn as it is"):
        rc.plots.change(cmp.change("expend"), level=0.5)
    with pytest.raises(TypeError, match="colour"):
        rc.plots.waterfall(cmp, "expend", colour="red")


@pytest.mark.parametrize("picture", [rc.plots.change, rc.plots.waterfall])
def test_long_numbers_stay_on_the_saved_page(picture, tmp_path):
    sat = rc.datasets.load("sat").eval("expend = expend * 1000")
    cmp = rc.compare(rc.nested("sat ~ expend", ["ratio"]), sat, method="frequentist")
    picture(cmp, "expend", path=tmp_path / "p.png")
    assert plt.imread(tmp_path / "p.png")[:, -3:].min() == 1

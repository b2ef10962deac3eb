"""What holds for every picture: tidy text, literal names, saving, and no global state."""

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from drawn import closed  # noqa: F401
from figures import assert_tidy, texts, words

import regcompare as rc
from regcompare import plots

AWKWARD = "$10-$20 _x"


@pytest.fixture(scope="module")
def results():
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.normal(size=(40, 3)), columns=["y", "x", "z"])
    data["g"] = ["=1+1", "_Größe $a$"] * 20
    model = rc.ols("y ~ x + z + g", data)
    return model.fit(), model.sample(draws=400, seed=1)


PICTURES = {
    "distribution": lambda fit, post, **o: plots.distribution(fit, "x", by="g", **o),
    "correlations": lambda fit, post, **o: plots.correlations(fit, **o),
    "pairs": lambda fit, post, **o: plots.pairs(fit, ["x", "y"], by="g", **o),
    "missing": lambda fit, post, **o: plots.missing(fit, **o),
    "groups": lambda fit, post, **o: plots.groups(fit, "g", "x", **o),
    "lines": lambda fit, post, **o: plots.lines(post, "x", by="g", size="z", **o),
    "surface": lambda fit, post, **o: plots.surface(fit, "x", "z", **o),
    "added_variable": lambda fit, post, **o: plots.added_variable(fit, ["x", "g"], **o),
    "variance_partition": lambda fit, post, **o: plots.variance_partition(fit, **o),
    "residuals": lambda fit, post, **o: plots.residuals(post, "x", names="g", **o),
    "predicted": lambda fit, post, **o: plots.predicted({AWKWARD: fit}, **o),
    "predictive": lambda fit, post, **o: plots.predictive({AWKWARD: post}, "sd", draws=50, **o),
    "areas": lambda fit, post, **o: plots.areas([fit, post], "x", **o),
    "prior_posterior": lambda fit, post, **o: plots.prior_posterior(post, "x", **o),
    "trace": lambda fit, post, **o: plots.trace(post, "x", **o),
    "corner": lambda fit, post, **o: plots.corner(post, ["x", "z"], fit=fit, **o),
}


@pytest.mark.parametrize("name", PICTURES)
def test_a_picture_is_tidy_and_literal_in_one_journal_column(name, results):
    style, state = dict(mpl.rcParams), np.random.get_state()[1].copy()  # noqa: NPY002
    options = {"labels": {"x": AWKWARD}, "title": "50% & <b>$x$</b>", "width": "single"}
    figure = PICTURES[name](*results, **options).figure
    assert_tidy(figure)
    assert figure.get_figwidth() == pytest.approx(89 / 25.4)
    marked = [t for t in figure.findobj(mpl.text.Text) if "$" in t.get_text()]
    assert AWKWARD in " | ".join(t.get_text().replace("\n", " ") for t in marked)
    assert not any(text.get_parse_math() for text in marked)
    assert dict(mpl.rcParams) == style and (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_the_same_input_gives_the_same_bytes(results, tmp_path):
    for name in ("a.pdf", "b.pdf"):
        plots.lines(results[0], "x", draws=5, kind="both", path=tmp_path / name)
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()


def test_pictures_draw_into_the_users_axes_and_leave_the_figure_its_size(results):
    figure, axes = plt.subplots(1, 3, figsize=(10, 4), layout="constrained")
    assert plots.lines(results[0], "x", by="g", ax=axes[0]) is axes[0]
    assert plots.residuals(results[0], ["fitted", "normal"], ax=axes[1:]) is figure
    assert plt.get_fignums() == [figure.number] and tuple(figure.get_size_inches()) == (10, 4)
    assert "g: _Größe $a$" in words(figure)
    assert_tidy(figure)


def test_an_unconverged_posterior_is_marked_unless_the_note_is_replaced(results):
    post = results[1].at(results[1].values)
    post.converged = False
    assert "has not converged" in words(plots.areas(post, "x").figure)
    assert texts(plots.areas(post, "x", note="Mine.").figure)[-1][0] == "Mine."


def test_long_data_are_thinned_and_the_figure_says_so_but_keeps_the_outlier():
    random = np.random.default_rng(2)
    data = pd.DataFrame(random.normal(size=(30_000, 2)), columns=["x", "y"])
    data.loc[12_345, "y"] = 40
    ax = plots.residuals(rc.ols("y ~ x", data).fit())
    (points,) = ax.collections
    assert len(points.get_offsets()) <= 5050 and points.get_rasterized()
    assert points.get_offsets()[:, 1].max() == pytest.approx(40, abs=0.1)
    assert "random 5,000 of 30,000" in words(ax.figure) and "12345" in words(ax.figure)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit, post: plots.lines(rc.ols("y ~ x", {"y": [1, 2, 4], "x": [1, 2, 3]})), "fit()"),
        (lambda fit, post: plots.lines(fit, "w"), "No model here has a variable 'w'"),
        (lambda fit, post: plots.lines(fit, "g"), "not a number"),
        (lambda fit, post: plots.lines(fit, "x", at={"x": 1}), "xlim="),
        (lambda fit, post: plots.lines(fit, "x", by="w"), "pass data"),
        (lambda fit, post: plots.lines(fit, "x", level=95), "between 0 and 1"),
        (lambda fit, post: plots.lines(fit, "x", log=True), "log axis"),
        (lambda fit, post: plots.lines(fit, "x", panels="draw", draws=99), "limit is 36"),
        (lambda fit, post: plots.lines(fit, "x", xlim=(1, 1)), "two different numbers"),
        (lambda fit, post: plots.lines(fit, "x", path="a.bmp"), "bmp"),
        (lambda fit, post: plots.lines(fit, ax=[]), "2 panels"),
        (lambda fit, post: plots.distribution(fit, "x", log=True), "no logarithm"),
        (lambda fit, post: plots.pairs(fit, by="x"), "qcut"),
        (lambda fit, post: plots.surface(fit, "x", "x"), "two different variables"),
        (lambda fit, post: plots.added_variable(post), "model.fit"),
        (lambda fit, post: plots.residuals(post, "leverage"), "needs a fit"),
        (lambda fit, post: plots.checks([fit, post]), "one result"),
        (lambda fit, post: plots.predictive(fit, kind="rootogram"), "counts"),
        (lambda fit, post: plots.areas(post, "x > 0"), "probability"),
        (lambda fit, post: plots.areas(fit, "sigma"), "no curve"),
        (lambda fit, post: plots.trace(fit), "sample"),
        (lambda fit, post: plots.corner(post, fit=post), "same model"),
    ],
)
def test_bad_input_is_refused_before_a_figure_opens(results, call, message):
    with pytest.raises(rc.RegcompareError, match=message):
        call(*results)
    assert not plt.get_fignums()


def test_a_misspelt_option_is_a_type_error(results):
    with pytest.raises(TypeError, match="lables"):
        plots.lines(results[0], lables={})

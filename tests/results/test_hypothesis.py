import numpy as np
import pytest
from derived import both
from hypothesis import given
from hypothesis import strategies as st

import regcompare as rc
from regcompare.results.hypothesis import evaluate, linear_hypotheses

NAMES = ["e", "x", "x2", "x:x2", "I(x ** 2)", "g[T.a - b]", "g[T.a, b=1]", 'Q("my x")', "np.log(x)"]


@pytest.mark.parametrize(
    ("text", "weights", "constant"),
    [
        ("x2-x", {"x2": 1, "x": -1}, 0),
        ("1e-3*e + x:x2/4 = 2", {"e": 1e-3, "x:x2": 0.25}, -2),
        ("g[T.a - b] - g[T.a, b=1]", {"g[T.a - b]": 1, "g[T.a, b=1]": -1}, 0),
        ("-(x + I(x ** 2)) * 2**2 == e", {"x": -4, "I(x ** 2)": -4, "e": -1}, 0),
        ("I(x**2) - log(x) + my x", {"I(x ** 2)": 1, "np.log(x)": -1, 'Q("my x")': 1}, 0),
    ],
)
def test_linear_expressions(text, weights, constant):
    found, labels = linear_hypotheses(text, NAMES)
    assert found.L.tolist() == [[weights.get(name, 0) for name in NAMES]]
    assert (found.shift.tolist(), labels) == ([constant], [text])


def test_several_hypotheses_in_every_form():
    for form in ("a = 1, b = a", ["a = 1", "b - a"], ([[1, 0], [-1, 1]], [1, 0])):
        found, _ = linear_hypotheses(form, ["a", "b"])
        assert found.value(np.array([5.0, 7.0])).tolist() == [4, 2]
    assert linear_hypotheses("a = b = 0", ["a", "b"])[1] == ["a = b", "b = 0"]
    assert linear_hypotheses({"gap": "a - b"}, ["a", "b"])[1] == ["gap"]


@given(st.lists(st.text(max_size=6).filter(lambda s: "]" not in s), min_size=2, unique=True))
def test_a_level_may_hold_any_character(levels):
    names = [f"g[T.{level}]" for level in levels]
    found, _ = linear_hypotheses(f"{names[0]} - 2 * {names[1]}", names)
    assert found.L[0].tolist() == [1, -2] + [0] * (len(names) - 2)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("x * x2", "not linear"),
        ("x > e", "not linear"),
        ("x3 - e", "no coefficient's name fits at 'x3"),
        ("2 x", "not a whole expression"),
        ("", "not a whole expression"),
        ("x - x", "nonzero"),
        ("x / 0", "finite"),
        ("open('f')", "no coefficient's name"),
        ([1, 2], "9 columns"),
        ([], "9 columns"),
        (None, "9 columns"),
    ],
)
def test_refusals(bad, message):
    with pytest.raises(rc.RegcompareError, match=message):
        linear_hypotheses(bad, NAMES)


def test_statements():
    names, values = ["abs", "b"], np.array([[-3.0, 2.0], [1.0, 2.0], [3.0, -1.0]])
    assert evaluate("abs(abs) > b", names, values).tolist() == [True, False, True]
    assert evaluate("abs > 0 & b > 0", names, values).tolist() == [False, True, False]
    assert evaluate("not 0 < abs < 2 or b > 5", names, values).tolist() == [True, False, True]
    for bad in ("b = 2", "b and abs > 0", "log(b) > 0"):
        with pytest.raises(rc.RegcompareError):
            evaluate(bad, names, values)


def test_a_contrast_is_a_change_of_reference(penguins):
    def fit(term):
        return rc.ols(f"body_mass_g ~ {term}", penguins, missing="drop").fit()

    found = fit("species").contrast("species[T.Gentoo] - species[T.Chinstrap]")
    expected = fit("C(species, Treatment('Chinstrap'))").tidy()
    assert found.iloc[0, 1:].tolist() == pytest.approx(expected.iloc[2, 1:].tolist())


def test_a_posterior_contrast_uses_the_draws():
    post = both("poisson")[1]
    gap = post.draws["g[T.b]"] - post.draws["g[T.c]"]
    found = post.contrast("g[T.b] - g[T.c]", level=0.8, exponentiate=True).iloc[0]
    assert found["conf_low"] == pytest.approx(np.exp(gap.quantile(0.1)))
    assert found["std_error"] == pytest.approx(gap.std())

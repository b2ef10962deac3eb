import pandas as pd
import patsy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regcompare.errors import RegcompareError
from regcompare.labels import label, level_label


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("C(species)[T.Gentoo]", "species: Gentoo"),
        ("species[Adelie]", "species: Adelie"),
        ("C(g, Treatment('a'))[T.b]", "g: b"),
        ("C(g, levels=['a:]', 'b'])[T.b]", "g: b"),
        ("C(w)[T.2.0]", "w: 2"),
        ('Q("my x")', "my x"),
        ('C(Q("a: [b]"))[T.c]:x', "a: [b]: c × x"),
        ('np.log(Q("$10-$20"))', "log($10-$20)"),
        ("I(x ** 2)", "x²"),
        ("I((x - 1) ** 2)", "(x - 1) ** 2"),
        ("I(x > 1)[T.True]", "x > 1"),
        ("smoker[T.True]:age", "smoker × age"),
        ("smoker[False]", "smoker: False"),
        ("bs(x, df=4)[0]", "x: spline 1"),
        ("cr(np.log(x), 3)", "log(x)"),
        ("band[T.(0, 10]]:time[T.12:30]", "band: (0, 10] × time: 12:30"),
        ("C(g, Sum)[S.a]", "g: a (sum contrast)"),
        ("C(g, Sum)[T.b]", "g: b"),
        ("C(g, Poly).Linear", "g: Linear"),
        ("log_sigma[g[T.b]]", "log sigma: g: b"),
        *[
            (text, text)
            for text in ["Größe", "=1+1", "+ age", "50% & _x", "10-20", "", "Intercept"]
        ],
    ],
)
def test_default_labels(name, expected):
    assert label(name) == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"g": "Group", "x": "Dose", "log": "unused"}, "Group: 1 × log(Dose)"),
        ({"log(x)": "Log dose"}, "g: 1 × Log dose"),
        ({"C(g)": "Group", "g": {1: "treated"}}, "Group: treated × log(x)"),
        ({"C(g):np.log(x)": "Slope"}, "Slope: 1"),
        ({"C(g)[T.1]:np.log(x)": "Mine", "g": "Group"}, "Mine"),
        ({"g: 1 × log(x)": "Mine"}, "Mine"),
    ],
)
def test_own_labels(labels, expected):
    assert label("C(g)[T.1]:np.log(x)", labels) == expected


def test_labels_must_be_a_mapping():
    with pytest.raises(RegcompareError, match="mapping"):
        label("x", ["Dose"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("b:[]() '\"$_", min_size=1, max_size=6).filter(lambda text: "]:" not in text))
def test_any_level_survives_patsy(level):
    data = pd.DataFrame({"g": pd.Categorical(["a", level], ["a", level]), "x": [1.0, 2.0]})
    name = patsy.dmatrix("C(g) * x", data).design_info.column_names[-1]
    assert label(name) == f"g: {level} × x"
    assert level_label(name) == level

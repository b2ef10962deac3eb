import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regcompare.dag.syntax import parse, quote
from regcompare.errors import RegcompareError


@pytest.mark.parametrize(
    ("text", "arrows"),
    [
        ("a -> b; c -> b", "ab cb"),
        ("a->b<-c->d", "ab cb cd"),
        ("a -> b\nc -> d e -> f, g -> h", "ab cd ef gh"),
        ("{a b} -> {c, d} -> e", "ac ad bc bd ce de"),
        ("a -> {b -> c {d}}", "ab ac ad bc"),
        ('dag { "a" -> b [beta=-0.3]; a -> b }', "ab"),
        ("dag study{a<-b}", "ba"),
    ],
)
def test_arrows(text, arrows):
    assert sorted(a + b for a, b in parse(text)[0].edges) == arrows.split()


def test_keywords_are_ordinary_names_elsewhere():
    assert list(parse("dag -> bb -> {âge x.1}")[0]) == ["dag", "bb", "âge", "x.1"]
    assert list(parse("page -> {a}")[0]) == ["page", "a"]


def test_an_export_of_dagitty_net():
    graph, pairs = parse("""dag {
        bb="-3,-0.5,2,1.2"
        "Age [years]" [adjusted,pos="-2.200,-1.520"]
        D [outcome,pos="1.400,1.621"]
        E [exposure, pos="-2.200,1.597"]
        U [latent]
        "Age [years]" -> E [pos="-0.791,-1.045"]
        D <-> U
        U <-> D
    }""")
    assert dict(graph.nodes) == {
        "Age [years]": {"adjusted": True, "pos": (-2.2, -1.52)},
        "D": {"outcome": True, "pos": (1.4, 1.621)},
        "E": {"exposure": True, "pos": (-2.2, 1.597)},
        "U": {"unobserved": True},
    }
    assert list(graph.edges) == [("Age [years]", "E")]
    assert pairs == [("D", "U")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -> b\nb -- c", "line 2.*'-- c'"),
        ("a ->", "expected a name, found the end"),
        ("a -> ; b", "expected a name"),
        ("blood-pressure -> y", "double quotes"),
        ('"a -> b', "Cannot read"),
        ("y ~ x", "Cannot read"),
        ("dag { a -> b", "closing }"),
        ("a -> b }", "found '}'"),
        ("pdag { a -> b }", "direction"),
        ("a [latnet]", "latnet"),
        ("a [selected]", "not supported"),
        ("a -> b [latent]", "statement of its own"),
        ('a [pos="1"]', "two numbers"),
        ('a [pos="1,inf"]', "two numbers"),
    ],
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(RegcompareError, match=message):
        parse(text)


@settings(derandomize=True, deadline=None)
@given(st.text('aé1._ \n"\\[]{};,=<->', min_size=1))
def test_any_name_can_be_quoted(name):
    assert list(parse(quote(name))[0]) == [name]

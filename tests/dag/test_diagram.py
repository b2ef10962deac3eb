import pytest

from regcompare.dag import DAG
from regcompare.errors import RegcompareError


def back_doors(n):
    """Each of n paths can be blocked in two places, so there are 2**n minimal sets."""
    return DAG("x -> y;" + ";".join(f"x <- a{i} -> b{i} -> y" for i in range(n)))


def test_no_adjustment_needed_differs_from_none_enough():
    assert DAG("x -> y").adjustment_sets("x", "y") == [set()]
    assert DAG("x -> y; age -> {x y}", unobserved="age").adjustment_sets("x", "y") == []


def test_sets_come_smallest_first():
    dag = DAG("x <- z <- {a b} -> y; x -> y")
    assert dag.adjustment_sets("x", "y") == [{"z"}, {"a", "b"}]


def test_marks_stand_in_for_arguments():
    dag = DAG("x [exposure] y [outcome] age [adjusted] x -> y; age -> {x y}")
    assert dag.adjustment_sets() == [{"age"}]
    assert dag.check()
    assert dag.check(adjusted="age")
    assert not dag.check(adjusted=[])


def test_printing_keeps_the_whole_diagram():
    dag = DAG('"a b" [exposure,pos="1,2"]; u -> "a b" <-> y; lone', unobserved=["u"])
    lines = ['"a b" [exposure,pos="1.0,2.0"]', "u [latent]", "y", "lone", 'u -> "a b"']
    assert str(dag).split("\n") == ["dag {", *lines, '"a b" <-> y', "}"]
    assert str(DAG(str(dag))) == str(dag)
    assert (dag.variables, dag.unobserved) == (["a b", "u", "y", "lone"], ["u"])


def test_many_sets_are_listed_and_too_many_refused():
    assert len(back_doors(10).adjustment_sets("x", "y")) == 2**10
    with pytest.raises(RegcompareError, match="more than 10,000"):
        back_doors(40).adjustment_sets("x", "y")
    assert back_doors(40).check("x", "y", [f"a{i}" for i in range(40)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda dag: DAG("a -> b -> c -> a"), "cycle: a -> b -> c -> a"),
        (lambda dag: DAG("a -> a"), "cycle: a -> a"),
        (lambda dag: DAG("a <-> a"), "itself"),
        (lambda dag: DAG("dag {}"), "no variables"),
        (lambda dag: DAG([("a", "b")]), "as text"),
        (lambda dag: DAG("a -> b", unobserved=["u"]), "'u' is not in the DAG"),
        (lambda dag: dag.adjustment_sets("smokng", "y"), "Did you mean 'smoking'"),
        (lambda dag: dag.adjustment_sets(outcome="y"), "One exposure is needed"),
        (lambda dag: dag.adjustment_sets(["smoking", "u"], "y"), "One exposure is needed"),
        (lambda dag: dag.adjustment_sets("y", "y"), "both exposure and outcome"),
        (lambda dag: dag.adjustment_sets("smoking", "y", effect="indirect"), "'total', 'direct'"),
        (lambda dag: dag.check("smoking", "y", ["age"]), "'age' is not in the DAG"),
        (lambda dag: dag.check("smoking", "y", ["smoking"]), "Leave out 'smoking'"),
        (lambda dag: dag.check("smoking", "y", ["u"]), "unobserved"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(RegcompareError, match=message):
        call(DAG("u -> smoking -> y", unobserved=["u"]))

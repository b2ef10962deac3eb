import json
from pathlib import Path

import pytest

from regcompare.dag import DAG

# From R's dagitty, by reference/dag.R. Variables are letters, and a set is written as a word.
CASES = json.loads((Path(__file__).parents[1] / "reference" / "dag.json").read_text())["cases"]


@pytest.mark.parametrize("effect", ["total", "direct"])
def test_minimal_sets_match_dagitty(effect):
    assert len(CASES) == 200
    for case in CASES:
        sets = DAG(case["dag"]).adjustment_sets(case["exposure"], case["outcome"], effect=effect)
        assert sorted("".join(sorted(s)) for s in sets) == sorted(case[effect]), case


@pytest.mark.parametrize("effect", ["total", "direct"])
def test_verdicts_match_dagitty(effect):
    for case in CASES:
        dag, ends = DAG(case["dag"]), (case["exposure"], case["outcome"])
        valid = [dag.check(*ends, list(word), effect=effect).valid for word in case["tried"]]
        assert valid == case[f"valid_{effect}"], case


@pytest.mark.parametrize(
    ("text", "adjusted", "problems"),
    [
        ("z -> {x y}", ["z"], {}),
        ("z -> {x y}", [], {"open back door": "the back door x <- z -> y is open"}),
        ("x <-> z -> y", [], {"open back door": "the back door x <-> z -> y is open"}),
        ("x -> m -> n -> y", ["n"], {"mediator": "n is a mediator (x -> m -> n -> y)"}),
        (
            "x -> m -> n -> {y d}",
            ["d"],
            {"descendant of a mediator": "d is a descendant of the mediator n"},
        ),
        ("y -> d", ["d"], {"descendant of the outcome": "d is a descendant of the outcome"}),
        ("x -> d", ["d"], {}),
        (
            "x <- a -> c <- b -> y",
            ["c"],
            {"collider": "adjusting for the collider c opens x <- a -> c <- b -> y"},
        ),
        ("x <- a -> c <- b -> y", ["c", "a"], {}),
        (
            "x <-> c <-> y; c -> d",
            ["d"],
            {"collider": "adjusting for d (a descendant of the collider c) opens x <-> c <-> y"},
        ),
        (
            "x -> c <- y",
            ["c"],
            {
                "descendant of the outcome": "c is a descendant of the outcome",
                "collider": "adjusting for the collider c opens x -> c <- y",
            },
        ),
    ],
)
def test_reasons(text, adjusted, problems):
    verdict = DAG(f"x -> y; {text}").check("x", "y", adjusted)
    assert verdict.problems == problems
    assert bool(verdict) == (not problems)
    assert str(verdict) == ("; ".join(problems.values()) or "valid")


def test_a_direct_effect_needs_the_mediator_and_its_confounder():
    dag = DAG("x -> m -> y; x -> y; u -> {m y}")
    assert dag.adjustment_sets("x", "y", effect="direct") == [{"m", "u"}]
    reasons = [str(dag.check("x", "y", z, effect="direct")) for z in ([], ["m"])]
    assert reasons == [
        "the indirect path x -> m -> y is open",
        "adjusting for the collider m opens x -> m <- u -> y",
    ]

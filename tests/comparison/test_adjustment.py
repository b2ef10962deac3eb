import pytest

import regcompare as rc

MODELS = {
    "Crude": "sat ~ expend",
    "Adjusted": "sat ~ expend + log(frac)",
    "Both": "sat ~ expend + bs(frac, df=4) + salary + ratio",
}
MEDIATED = "frac -> {expend sat}; expend -> {salary ratio} -> sat; expend -> sat"


def compared(sat, dag, models=None):
    models = models or MODELS
    return rc.compare(models, sat, method="frequentist", dag=dag and rc.DAG(dag))


def test_each_model_is_valid_or_told_why_not(sat):
    cmp = compared(sat, MEDIATED)
    table = cmp.adjustment()
    assert table["problem"].tolist() == ["open back door", "", "mediator"]
    assert table["valid"].tolist() == [False, True, False]
    assert table["adjusted"].tolist() == ["", "frac", "frac, salary, ratio"]
    assert cmp.adjustment(effect="direct")["valid"].tolist() == [False, False, True]
    assert "expend <- frac -> sat is open" in " ".join(repr(cmp).split())


def test_another_diagram_supports_other_models(sat):
    cmp = compared(sat, None)
    confounded = rc.DAG("{frac salary ratio} -> {expend sat}; expend -> sat")
    assert cmp.adjustment(confounded)["valid"].tolist() == [False, False, True]
    collider = rc.DAG("expend -> sat; expend <-> frac <-> sat; salary; ratio")
    assert cmp.adjustment(collider)["problem"].tolist() == ["", "collider", "collider"]


def test_the_marked_exposure_comes_before_the_first_one_written(sat):
    models = ["log(sat) ~ frac + expend", "log(sat) ~ frac"]
    table = compared(sat, MEDIATED + "; expend [exposure]", models).adjustment()
    assert table["problem"].tolist() == ["", "no exposure"]
    assert set(table["outcome"]) == {"sat"}
    assert set(compared(sat, MEDIATED, models).adjustment()["exposure"]) == {"frac"}


@pytest.mark.parametrize(
    ("dag", "models", "message"),
    [
        ("frac -> {expend sat}", None, "Model 'Both': 'salary' is not in the DAG"),
        (MEDIATED, ["sat ~ expend", "sat ~ frac"], "exposure is not clear"),
        (MEDIATED + "; ratio [exposure]", ["sat ~ expend"], "in none of the formulas"),
        (MEDIATED + "; ratio [outcome]", ["sat ~ expend"], "marks 'ratio' as the outcome"),
        (None, None, "needs a diagram"),
    ],
)
def test_refusals(sat, dag, models, message):
    with pytest.raises(rc.RegcompareError, match=message):
        compared(sat, dag, models).adjustment()

"""Judge each model of a comparison against a causal diagram.

A model adjusts for every raw variable that its terms read, whatever their transforms, so
``log(frac)`` and ``bs(frac, df=4)`` both count as frac.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd

from regcompare.design import Design
from regcompare.errors import RegcompareError, about, listing

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison
    from regcompare.dag import DAG


def adjustment(
    self: Comparison,
    dag: DAG | None = None,
    *,
    exposure: str | None = None,
    outcome: str | None = None,
    effect: str = "total",
) -> pd.DataFrame:
    """Mark each model as a valid adjustment, or say why it is not one.

    Parameters
    ----------
    dag : DAG, optional
        Left out, the one given to `compare`.
    exposure : str, optional
        Left out, the variable marked ``[exposure]``, or else the first that all formulas share.
    outcome : str, optional
        Left out, the variable left of ``~``.
    effect : {"total", "direct"}
        As in `DAG.check`.

    Returns
    -------
    DataFrame
        ``model, exposure, outcome, adjusted, valid, problem, reason``. `problem` names the kinds
        of fault, such as ``mediator``, and `reason` spells out the paths.

    Examples
    --------
    >>> import regcompare as rc
    >>> dag = rc.DAG("frac -> {expend sat}; expend -> salary -> sat")
    >>> models = rc.nested("sat ~ expend", ["log(frac)", "salary"])
    >>> cmp = rc.compare(models, rc.datasets.load("sat"), method="frequentist")
    >>> cmp.adjustment(dag)[["model", "valid", "problem"]]
             model  valid         problem
    0        Crude  False  open back door
    1  + log(frac)   True
    2     + salary  False        mediator
    """
    dag = self.dag if dag is None else dag
    if dag is None:
        raise RegcompareError(
            "adjustment() needs a diagram: pass rc.DAG(...) here or to compare()."
        )
    return adjustment_table(self.designs, dag, exposure=exposure, outcome=outcome, effect=effect)


def adjustment_table(
    designs: Mapping[str, Design],
    dag: DAG,
    *,
    exposure: str | None = None,
    outcome: str | None = None,
    effect: str = "total",
) -> pd.DataFrame:
    """Return the table of `adjustment`. It needs no fit, so it can refuse a diagram early."""
    from regcompare.dag import DAG

    if not isinstance(dag, DAG):
        raise RegcompareError(
            f'dag= must be a diagram such as rc.DAG("z -> x; z -> y"), not {type(dag).__name__}.'
        )
    reads = {
        name: list(dict.fromkeys(c for x in design.formula.predictors for c in x.columns))
        for name, design in designs.items()
    }
    exposure = _exposure(dag, reads) if exposure is None else exposure
    used = dict.fromkeys(name for variables in reads.values() for name in variables)
    if exposure not in used:
        raise RegcompareError(
            f"The exposure {exposure!r} is in none of the formulas. Mark one of "
            f"{listing(used)} as [exposure] in the DAG."
        )
    rows = []
    for name, variables in reads.items():
        adjusted = [variable for variable in variables if variable != exposure]
        with about(f"Model {name!r}"):
            end = _outcome(dag, designs[name], variables) if outcome is None else outcome
            problems = dag.check(exposure, end, adjusted, effect=effect).problems
        if exposure not in variables:
            problems = {"no exposure": f"{exposure} is not in the model"}
        faults = ", ".join(problems), "; ".join(problems.values())
        rows.append((name, exposure, end, ", ".join(adjusted), not problems, *faults))
    columns = ["model", "exposure", "outcome", "adjusted", "valid", "problem", "reason"]
    return pd.DataFrame(rows, columns=columns)


def adjustment_notes(table: pd.DataFrame) -> list[str]:
    """Put the table into sentences, for the foot of a summary, a table or a figure."""
    return [
        f"{row.model}: by the DAG, {'' if row.valid else 'not '}a valid adjustment for the effect "
        f"of {row.exposure} on {row.outcome}" + ("." if row.valid else f", as {row.reason}.")
        for row in table.itertuples()
    ]


def _exposure(dag: DAG, reads: Mapping[str, list[str]]) -> str:
    first, *others = reads.values()
    shared = [name for name in first if all(name in variables for variables in others)]
    marked = dag.marked("exposure")
    if len(marked) > 1 or not (marked or shared):
        raise RegcompareError(
            "The exposure is not clear from the formulas or the DAG. Mark one variable "
            "[exposure] in the DAG, or call adjustment(dag, exposure=...)."
        )
    return (marked or shared)[0]


def _outcome(dag: DAG, design: Design, predictors: list[str]) -> str:
    """Return the variable left of ~: of ``I(post - pre) ~ pre``, post."""
    read = dict.fromkeys(c for y in design.formula.outcome for c in y.columns)
    own = [name for name in read if name not in predictors]
    marked = dag.marked("outcome")
    found = [name for name in own if name in (marked or dag.variables)]
    if len(found) == 1 or (len(own) == 1 and not marked):
        return (found or own)[0]
    raise RegcompareError(
        f"The formula explains {design.outcome_name}, and the DAG marks "
        f"{listing(marked) or 'nothing'} as the outcome. Mark one of {listing(read)} as [outcome], "
        "or call adjustment(dag, outcome=...)."
    )

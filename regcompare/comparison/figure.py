"""A comparison's forest plot: build its table and its note, and hand them to the drawing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from regcompare.comparison.caption import caption, outcomes
from regcompare.comparison.display import described, estimates, only
from regcompare.comparison.terms import Terms
from regcompare.errors import RegcompareError
from regcompare.files import PathLike
from regcompare.labels import Labels
from regcompare.plots import canvas
from regcompare.plots.forest import draw, forest
from regcompare.results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from regcompare.comparison.comparison import Comparison


def plot(
    self: Comparison,
    terms: Terms = None,
    *,
    ax: Axes | None = None,
    path: PathLike | None = None,
    level: float = 0.95,
    inner: float | None = None,
    exponentiate: bool | None = None,
    standardize: str | None = None,
    scale: str | Sequence[str] | None = None,
    step: float = 1,
    density: bool = False,
    method: str = "both",
    beside: Comparison | None = None,
    labels: Labels | None = None,
    note: str | bool = True,
    **options: Any,
) -> Axes:
    """Draw the forest plot: each estimate and its interval, beside its label and its numbers.

    Parameters
    ----------
    terms : str or list of str, optional
        As in `tidy`. Left out, every coefficient but the intercept.
    ax : Axes, optional
        Draw inside this Axes' box, texts and all. Left out, the size follows the content.
    path : str or Path, optional
        Save as .pdf, .svg, .png or .tiff.
    level, inner : float
        The intervals' level, and that of a thicker interval inside them, such as 0.5.
    exponentiate : bool, optional
        Show ratios on a log axis. Left out, it does if every model has a logit or log link.
    standardize, scale, step
        As in `tidy`. A list of scales stands side by side.
    density : bool, default False
        Draw each posterior's density over its interval.
    method : {"both", "frequentist", "bayesian"}, default "both"
        Which of the comparison's results to show.
    beside : Comparison, optional
        Another comparison with the same model names, drawn to the right on the same rows.
    labels : mapping, optional
        Your words for a column, term, variable or model. A mapping as the value renames
        levels: ``{"expend": "Spending", "sex": {0: "Men", 1: "Women"}}``.
    note : str or bool, default True
        The note gives n and what each model adjusts for. Text replaces it; False omits it.
    **options
        `orientation`, `width`, `limits` and the rest of `regcompare.plots.forest`.

    Returns
    -------
    Axes
        The first panel. ``ax.figure.axes`` holds the others.

    Examples
    --------
    >>> import regcompare as rc
    >>> models = rc.nested("sat ~ expend", {"Adjusted": "log(frac)"})
    >>> ax = rc.compare(models, rc.datasets.load("sat"), seed=1).plot("expend")
    >>> [text.get_text() for text in ax.get_yticklabels()], ax.get_xlabel()
    (['Crude', 'Adjusted'], 'Coefficient of expend')
    """
    canvas.check_path(path)
    if beside is not None and not (isinstance(beside, type(self)) and beside.models == self.models):
        raise RegcompareError(
            f"beside= takes a comparison with the same model names, in order: {self.models}."
        )
    if inner is not None and not inner < level:
        raise RegcompareError(f"inner={inner!r} must be a level below level={level!r}.")
    terms = terms if terms is None or isinstance(terms, str) else list(terms)
    sides = [only(each, method) for each in (self, beside) if each is not None]
    if density and (standardize or scale or not any(side.posteriors for side in sides)):
        raise RegcompareError(
            "density=True draws the posteriors of coefficients as fitted. It needs Bayesian "
            "results, and neither standardize= nor scale=."
        )

    names = [", ".join(outcomes(side, labels)) for side in sides]
    tables: list[pd.DataFrame] = []
    for side, outcome in zip(sides, names, strict=True):
        for i, each in enumerate(scale if isinstance(scale, list | tuple) and scale else [scale]):
            chosen = {"standardize": standardize, "scale": each, "step": step}
            table = estimates(side, terms, level, inner, exponentiate, **chosen)
            heading = outcome if len(set(names)) > 1 and i == 0 else len(tables)
            tables.append(described(side, terms, table, density).assign(panel=heading))
    table = pd.concat(tables, ignore_index=True)
    table["model"] = pd.Categorical(table["model"], self.models)
    if note is True:
        note = caption(sides, terms, labels, standardize, scale, bool(table["ratio"].any()), step)
    return draw(table, ax=ax, path=path, labels=labels, note=note or "", **options)


@forest.register(Result)
def _plot_result(source: Result, terms: Terms = None, **options: Any) -> Any:
    """Draw one result as a comparison of one."""
    from regcompare.comparison.build import compare

    return plot(compare({"Model": source}), terms, **options)

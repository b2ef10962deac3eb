"""Gather a report's parts and fill the page with them."""

from __future__ import annotations

import base64
import platform
from collections.abc import Callable
from importlib import metadata, resources
from typing import TYPE_CHECKING, Any

import regcompare
from regcompare import files
from regcompare.comparison.figure import plot
from regcompare.comparison.report.methods import methods
from regcompare.comparison.report.parts import Parts
from regcompare.comparison.table import table
from regcompare.comparison.terms import Terms
from regcompare.errors import RegcompareError
from regcompare.labels import Labels
from regcompare.plots import canvas
from regcompare.tables import markup

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison

_LIBRARIES = ("numpy", "scipy", "pandas", "patsy", "statsmodels", "emcee", "matplotlib")
_STATISTICS = [
    "nobs",
    "events",
    "clusters",
    "r2",
    "adj_r2",
    "pseudo_r2",
    "bayes_r2",
    "sigma",
    "aic",
    "bic",
]


def report(
    self: Comparison,
    path: files.PathLike,
    terms: Terms = None,
    *,
    title: str | None = None,
    level: float = 0.95,
    exponentiate: bool | None = None,
    standardize: str | None = None,
    scale: str | None = None,
    labels: Labels | None = None,
    change: bool = True,
) -> None:
    """Write the whole analysis as one HTML page that needs no network and runs no script.

    It holds the forest plot, the tables, the changes between models, the sample's flow, checks,
    priors, sampler diagnostics, a methods paragraph, the seed and the versions.

    Parameters
    ----------
    path : str or Path
        A name that ends in .html.
    terms : str or list of str, optional
        What the figure, the first table and the changes show. All coefficients follow them.
    title : str, optional
        Left out, it names the regression and its outcome.
    level, exponentiate, standardize, scale, labels
        As in `table`.
    change : bool, default True
        Measure how far the estimates moved from the first model. With posteriors this refits
        the models many times, which is the slow part on long data.
    """
    import jinja2

    files.check_path(path, (".html", ".htm"))
    terms = terms if terms is None or isinstance(terms, str) else list(terms)
    common: dict[str, Any] = {"level": level, "labels": labels}
    chosen = dict(common)
    chosen |= {"exponentiate": exponentiate, "standardize": standardize, "scale": scale}
    tables = [table(self, terms, statistics=_STATISTICS, **chosen)]
    if terms is not None or standardize or scale:
        common |= {"exponentiate": exponentiate, "statistics": False, "note": False}
        tables.append(table(self, title="All terms", **common))
    parts = Parts(self, labels)
    measure = tables[0].quantity.lower() + (f" (“{standardize}” scaling)" if standardize else "")
    paragraph = [methods(self, terms, labels, level, measure, parts.diagnosed)]
    page: dict[str, Any] = {"changes": None, "tests": None}
    if len(self.models) > 1:
        page["tests"] = _attempt(parts.tests) if self.fits else None
        if change:
            page["changes"] = _attempt(lambda: parts.changes(terms, level, paragraph))
    versions = {"regcompare": regcompare.__version__, "Python": platform.python_version()}
    paragraph.append(f"We used {' on '.join(map(' '.join, versions.items()))}.")

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["table"] = markup.fragment
    template = resources.files(__package__).joinpath("page.jinja").read_text("utf-8")
    text = environment.from_string(template).render(
        title=tables[0].grid.title if title is None else title,
        cautions=self.notes(),
        figure=_attempt(lambda: _figure(self, terms, chosen)),
        tables=[each.grid for each in tables],
        models=parts.models(),
        flow=parts.flow(),
        checks=_attempt(parts.checks) if self.fits else None,
        priors=parts.priors() if self.posteriors else None,
        diagnostics=parts.diagnostics() if parts.diagnosed else None,
        methods=" ".join(paragraph),
        seeds=parts.seeds(),
        versions=versions | {name: metadata.version(name) for name in _LIBRARIES},
        **page,
    )
    files.write(path, text)


def _attempt(part: Callable[[], Any]) -> Any:
    """Return a part of the page, or the reason that there is none."""
    try:
        return part()
    except RegcompareError as error:
        return str(error)


def _figure(cmp: Comparison, terms: Terms, options: dict[str, Any]) -> dict[str, Any]:
    import matplotlib.pyplot as plt

    figure: Any = plot(cmp, terms, **options).figure
    try:
        svg = canvas.render(figure, ".svg")
    finally:
        plt.close(figure)
    # Type is set for print, so the screen gets it a little larger.
    return {"svg": base64.b64encode(svg).decode(), "width": round(130 * figure.get_figwidth())}

"""The smaller tables of a report, each made from the public method that gives its numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from regcompare.comparison.caption import listed
from regcompare.comparison.change import change as measure_change
from regcompare.comparison.terms import Terms, select
from regcompare.design.plan import ZERO_WEIGHT
from regcompare.labels import Labels, label, model_label
from regcompare.results.summary import shown
from regcompare.tables.grid import Grid, Row, cell
from regcompare.wording import decimals, number, p_value, percents, with_interval

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison


def _grid(
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    numbers: Sequence[int] = (),
    note: str = "",
) -> Grid:
    """Make a plain table, in which a run of rows with one first cell is labelled once."""
    made, before = [], None
    for first, *rest in rows:
        made.append(Row((cell(first) if first != before else (), *map(cell, rest))))
        before = first
    words = tuple(j not in numbers for j in range(len(header)))
    notes = (note,) if note else ()
    return Grid("", tuple(map(cell, header)), tuple(made), words, "", range(1, 1), notes)


class Parts:
    """The page's smaller tables."""

    def __init__(self, cmp: Comparison, labels: Labels | None) -> None:
        self.cmp, self.labels = cmp, labels
        self.name = {model: model_label(model, labels) for model in cmp.models}
        self.diagnosed: Mapping[str, pd.DataFrame] = {
            model: each.diagnostics()
            for model, each in cmp.posteriors.items()
            if each.kind == "posterior"
        }

    def models(self) -> Grid:
        facts = {model: result.facts() for model, result in self.cmp.results()}
        kinds = [
            k for k in dict.fromkeys(k for each in facts.values() for k in each) if k != "Rows"
        ]
        rows = [[self.name[m], *(each.get(k, "") for k in kinds)] for m, each in facts.items()]
        return _grid(["Model", *kinds], rows)

    def flow(self) -> Grid:
        """Count the rows from the data to the fit, once for the models that share them."""
        groups: dict[tuple[Any, ...], list[str]] = {}
        for model, likelihood in self.cmp.likelihoods.items():
            sample = likelihood.design.sample
            counts = sample.size, sample.dropped, likelihood.outcome.nobs, *sample.missing.items()
            groups.setdefault(counts, []).append(self.name[model])
        rows = []
        for (size, dropped, nobs, *missing), models in groups.items():
            steps = {"Rows in the data": size + dropped}
            for name, count in missing:
                zero = name == ZERO_WEIGHT
                steps["With zero weight" if zero else f"Missing {label(name, self.labels)}"] = count
            steps |= {"Left out": dropped, "Analysed": size}
            if nobs != size:
                steps["Observations, by frequency weight"] = nobs
            who = "All" if len(groups) == 1 else listed(models)
            rows += [[who, step, f"{count:,}"] for step, count in steps.items()]
        overlap = any(len(counts) > 4 for counts in groups)
        note = "A row may be missing in several columns." * overlap
        return _grid(["Models", "Step", "Count"], rows, numbers=[2], note=note)

    def changes(self, terms: Terms, level: float, paragraph: list[str]) -> Grid:
        """Tabulate `change`, and say in the methods `paragraph` how it was found."""
        skipped = {name for each in self.cmp.likelihoods.values() for name in each.extra_names}
        skipped |= {"Intercept"} if terms is None else set()
        names = [x for x in select(terms, self.cmp.likelihoods).values() if x not in skipped]
        found = measure_change(self.cmp, names or terms, level=level)
        rows = []
        for term, own in found.groupby("term", sort=False):
            places = decimals(own["estimate"], own["conf_low"], own["conf_high"])
            for r in own.to_dict("records"):
                moved = with_interval(r["estimate"], r["conf_low"], r["conf_high"], places)
                heads = label(str(term), self.labels), self.name[r["model"]]
                values = moved or "not estimable", number(r["percent"], 0), p_value(r["p_value"])
                rows.append([*heads, r["method"].capitalize(), *values])
        ways = listed([f"the {way}" for way in found["inference"].unique()])
        how = f"Intervals for the change from “{self.name[self.cmp.models[0]]}” came from {ways}."
        paragraph.append(how)
        notes = [f"Changes are in the coefficients as fitted, on the link scale. {how}"]
        for remark, own in found[found["note"] != ""].groupby("note", sort=False):
            notes.append(f"{', '.join(self.name[m] for m in own['model'].unique())}: {remark}.")
        header = ["Term", "Model", "Method", f"Change ({percents(level)} interval)", "Percent", "p"]
        return _grid(header, rows, numbers=[3, 4, 5], note=" ".join(notes))

    def tests(self) -> Grid | None:
        found = self.cmp.anova().dropna(subset="statistic").to_dict("records")
        rows = []
        for r in found:
            fit = self.cmp.fits[r["model"]]
            test = "F" if fit.estimate.has_scale else "χ²"
            if fit.cov_type != "nonrobust":
                test = f"Wald {test}"
            elif not fit.estimate.has_scale:
                test = f"Likelihood ratio {test}"
            values = number(r["statistic"], 2), number(r["df"], 0), p_value(r["p_value"])
            rows.append([self.name[r["model"]], self.name[r["against"]], test, *values])
        header = ["Model", "Against", "Test", "Statistic", "df", "p"]
        return _grid(header, rows, numbers=[3, 4, 5]) if rows else None

    def checks(self) -> dict[str, Any]:
        """Return each check's verdict on each fit, and the findings behind the doubtful ones."""
        found = {model: fit.check() for model, fit in self.cmp.fits.items()}
        verdicts = pd.DataFrame({model: each["verdict"] for model, each in found.items()})
        verdicts = verdicts[(verdicts != "not checked").any(axis=1)]
        rows = [[str(check).capitalize(), *row] for check, row in verdicts.iterrows()]
        header = ["Check", *(self.name[model] for model in found)]
        note = "“ok” means that nothing was found, which on few rows is weak evidence."
        doubts = [
            f"{self.name[model]}: {finding}"
            for model, each in found.items()
            for finding in each.loc[each["verdict"] == "doubtful", "finding"]
        ]
        return {
            "grid": _grid(header, rows, numbers=range(1, len(header)), note=note),
            "doubts": doubts,
        }

    def priors(self) -> Grid:
        rows = [
            [self.name[model], label(name, self.labels), prior, "chosen" if given else "default"]
            for model, each in self.cmp.posteriors.items()
            for (name, prior), given in zip(
                each.priors.items(), each.joint_prior.given, strict=True
            )
        ]
        note = (
            "Priors are in the units of the data, on the link scale. Default slopes share one "
            "normal prior, and each is shown by its margin."
        )
        return _grid(["Model", "Parameter", "Prior", "Source"], rows, note=note)

    def diagnostics(self) -> Grid:
        rows = [
            [
                self.name[model] + " (not converged)" * (not self.cmp.posteriors[model].converged),
                label(str(name), self.labels),
                number(r["r_hat"], 3),
                number(r["ess_bulk"], 0),
                number(r["ess_tail"], 0),
                shown(r["mcse_mean"], 2),
            ]
            for model, each in self.diagnosed.items()
            for name, r in each.iterrows()
        ]
        header = ["Model", "Parameter", "R-hat", "Bulk ESS", "Tail ESS", "MCSE"]
        note = "ESS, effective sample size; MCSE, Monte Carlo standard error of the mean."
        return _grid(header, rows, numbers=[2, 3, 4, 5], note=note)

    def seeds(self) -> str:
        seeds = {self.name[model]: each.seed for model, each in self.cmp.posteriors.items()}
        if len(set(seeds.values())) == 1:
            return str(seeds.popitem()[1])
        return ", ".join(f"{seed} ({name})" for name, seed in seeds.items())

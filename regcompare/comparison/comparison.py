"""The result of `compare`. Each of its methods lives in a module of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from regcompare import plots
from regcompare.bayes import Posterior
from regcompare.comparison import (
    adjustment,
    agreement,
    change,
    decompose,
    figure,
    loo,
    nesting,
    report,
    sample_shift,
    summary,
    table,
    tidy,
)
from regcompare.comparison.terms import Terms, differing_links, differing_meanings, select
from regcompare.design import Design, Sample
from regcompare.errors import RegcompareError
from regcompare.frequentist import Fit
from regcompare.results import Result
from regcompare.solve import Likelihood

if TYPE_CHECKING:
    from regcompare.dag import DAG


class Comparison:
    """Several models' results, from `compare`.

    Attributes
    ----------
    models : list of str
        The models' names, in the user's order.
    fits, posteriors : dict
        The results by name. One is empty if its method was not run.
    dag : DAG or None
        The causal diagram that the models are judged against.
    """

    def __init__(
        self,
        models: Sequence[str],
        fits: Mapping[str, Fit],
        posteriors: Mapping[str, Posterior],
        dag: DAG | None = None,
    ) -> None:
        self.models, self.dag = list(models), dag
        self.fits = {name: fits[name] for name in models if name in fits}
        self.posteriors = {name: posteriors[name] for name in models if name in posteriors}

    def results(self) -> Iterator[tuple[str, Result]]:
        """Yield each model's name with its fit, then with its posterior."""
        for name in self.models:
            yield from ((name, each[name]) for each in (self.fits, self.posteriors) if name in each)

    @property
    def likelihoods(self) -> dict[str, Likelihood]:
        return {name: result.likelihood for name, result in self.results()}

    @property
    def designs(self) -> dict[str, Design]:
        return {name: result.design for name, result in self.results()}

    @cached_property
    def sample(self) -> Sample:
        """The rows that all models share. Reading it refuses if they differ."""
        return nesting.common_sample(self.designs)

    def check_one_sample(self) -> Sample:
        """Return the shared rows, or refuse if the models' rows differ."""
        return self.sample

    def unrankable(self) -> str | None:
        """Say why the models' likelihoods cannot be ranked, if they cannot."""
        try:
            self.check_one_sample()
        except nesting.CodedDifferently as error:
            return str(error)
        except RegcompareError:
            return "The models use different rows, so an estimate may move because the sample did."
        try:
            nesting.check_same_outcome(self.likelihoods, family=False)
        except RegcompareError as error:
            return str(error)
        return None

    def notes(self, terms: Terms = None) -> list[str]:
        """Return what a reader of these terms must be told, for the foot of a table or figure."""
        picked, meanings = select(terms, self.likelihoods), differing_meanings(self.designs)
        notes = [self.unrankable(), differing_links(self.likelihoods)]
        notes += [note for key, note in meanings.items() if key in picked]
        concerns: dict[str, list[str]] = {}
        for name, result in self.results():
            for note in result.notes():
                concerns.setdefault(note, []).append(name)
        for note, names in concerns.items():
            notes.append(note if names == self.models else f"{', '.join(names)}: {note}")
        if self.dag is not None:
            notes += adjustment.adjustment_notes(self.adjustment())
        return list(dict.fromkeys(filter(None, notes)))

    glance = tidy.glance
    tidy = tidy.tidy
    anova = nesting.anova
    loo = loo.loo
    agreement = agreement.agreement
    change = change.change
    decompose = decompose.decompose
    sample_shift = sample_shift.sample_shift
    adjustment = adjustment.adjustment
    plot = figure.plot
    table = table.table
    report = report.report
    summary = summary.summary

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


plots.forest.register(Comparison, figure.plot)

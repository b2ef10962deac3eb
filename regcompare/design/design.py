"""One model's design: its columns and terms on a shared sample, and the same on new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regcompare.design import frames
from regcompare.design.coding import Term, code_terms
from regcompare.design.expression import Expression
from regcompare.design.factors import Factor, is_row_by_row
from regcompare.design.formula import Formula, check_outcome_absent, quoted, read_formula
from regcompare.design.partitioned import PartitionedSample, is_partitioned
from regcompare.design.plan import Plan, RowOptions, complete_rows, read_raw, row_options, snapshot
from regcompare.design.rows import INTERCEPT, Column, Part, Rows
from regcompare.design.sample import Sample, draw_sample
from regcompare.design.scope import Scope
from regcompare.errors import RegcompareError, listing

_EVENTS = [("no", "yes"), ("false", "true"), ("n", "y"), ("0", "1")]


@dataclass(frozen=True)
class NewRows:
    """Rows to predict for. `rows` holds those marked `complete`; `index` labels all of them."""

    rows: Rows
    complete: np.ndarray
    index: pd.Index


@dataclass(frozen=True, eq=False)
class Design:
    """The columns of one formula. It holds no matrix: `Rows.matrix` builds blocks on demand.

    `outcome` has one column, or two for successes and failures. `event` is the level that a
    categorical outcome counts as 1. `dispersion` is the design for log sigma, if there is one.
    """

    formula: Formula
    sample: Sample
    columns: tuple[Column, ...]
    terms: tuple[Term, ...]
    outcome: tuple[Column, ...]
    event: Any = None
    dispersion: "Design | None" = None

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def has_intercept(self) -> bool:
        """Whether the first column is the intercept."""
        return self.columns[0] == INTERCEPT

    @property
    def outcome_name(self) -> str:
        return " + ".join(column.name for column in self.outcome)

    @cached_property
    def factors(self) -> dict[str, Factor]:
        """The factors on the right-hand side, the dispersion's too, by key."""
        own = {x.key: self.sample.factors[x.key] for x in self.formula.predictors}
        return own | (self.dispersion.factors if self.dispersion else {})

    @cached_property
    def variables(self) -> list[str]:
        """The raw columns that the right-hand side reads."""
        return list(dict.fromkeys(c for f in self.factors.values() for c in f.expression.columns))

    @property
    def terms_as_written(self) -> list[Term]:
        """The terms in the formula's order, where Patsy moves factors ahead of numbers."""
        written = [{factor.key for factor in term} for term in self.formula.terms]
        return sorted(self.terms, key=lambda term: written.index(set(term.factors)))

    @property
    def tested_terms(self) -> list[Term]:
        """The terms but the intercept as R orders them: as written, interactions last."""
        terms = [term for term in self.terms_as_written if term.factors]
        return sorted(terms, key=lambda term: len(term.factors))

    def response(self, rows: Rows) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the outcome and its weights. Two columns become a proportion and its trials."""
        y = rows.matrix(self.outcome)
        if len(self.outcome) == 1:
            return y[:, 0], rows.weights
        trials = y.sum(axis=1)
        return y[:, 0] / trials, trials if rows.weights is None else trials * rows.weights

    def keeping(self, positions: Sequence[int]) -> "Design":
        """Return the design with only some of its columns, coded as they are here."""
        moved = {old: new for new, old in enumerate(sorted(positions))}
        terms = [
            replace(term, positions=tuple(moved[j] for j in term.positions if j in moved))
            for term in self.terms
        ]
        columns = tuple(self.columns[j] for j in moved)
        return replace(self, columns=columns, terms=tuple(t for t in terms if t.positions))

    def find(self, name: str) -> list[int]:
        """Return the columns that a name picks: a column, a term or a variable, in that order.

        A variable picks the terms that read it alone, or failing those, its interactions.
        """
        if name in self.names:
            return [self.names.index(name)]
        wanted = _spelling(name)
        if found := [j for j, own in enumerate(self.names) if _spelling(own) == wanted]:
            return found
        terms = [term for term in self.terms if _spelling(term.name) == wanted]
        if not terms:
            reading = [term for term in self.terms if name in self.variables_of(term)]
            terms = [term for term in reading if len(self.variables_of(term)) == 1] or reading
        return [j for term in terms for j in term.positions]

    def variables_of(self, term: Term) -> set[str]:
        """The raw columns that a term reads."""
        return {c for key in term.factors for c in self.sample.factors[key].expression.columns}

    def new_rows(self, data: Any = None, *, weights: bool = False) -> NewRows:
        """Evaluate the right-hand side on `data`, or return the fitted rows if that is None.

        With `weights`, the column of weights is read too, if `data` has it.
        """
        sample = self.sample
        if data is None:
            return NewRows(sample.rows, np.ones(sample.size, dtype=bool), sample.raw.index)
        if is_partitioned(data):
            raise RegcompareError("The new rows must be in memory: pass newdata.compute().")
        frame = frames.as_frame(data)
        names = sample.offsets
        for option, name in names.items():
            if name not in frame.columns:
                raise RegcompareError(
                    f"The model has an {option}, so the new rows need a column {name!r} too."
                )
        if weights and sample.options.get("weights") in frame.columns:
            names["weights"] = sample.options["weights"]
        for name in self.variables:
            if name not in frame.columns:
                raise Scope(list(frame.columns), None).unknown(name, " The new rows need it.")
        for factor in self.factors.values():
            check_row_by_row(factor, sample)

        read = [*self.variables, *names.values()]
        whole = read_raw(frame, read)
        # Code must see text as it did in the fit, even when the new rows hold a Categorical.
        text = {name for name in sample.text if isinstance(whole.columns.get(name), pd.Categorical)}
        whole = replace(whole, text=whole.text | text)
        required = [c for factor in self.factors.values() for c in factor.expression.required]
        complete, _ = complete_rows(whole, [*required, *names.values()])
        if not complete.any():
            return NewRows(sample.pilot(1).select(slice(0, 0)), complete, frame.index)
        expressions = [factor.expression for factor in self.factors.values()]
        in_code = {name for x in expressions if x.variable is None for name in x.columns}
        dtypes = {name: dtype for name, dtype in sample.categories.items() if name in in_code}
        raw = snapshot(whole, complete).recast(dtypes)
        values = {key: factor.evaluate(raw) for key, factor in self.factors.items()}
        rows = Rows(len(raw.index), values, **row_options(raw, names))
        return NewRows(rows, complete, frame.index)


def _spelling(name: str) -> list[str]:
    """Reduce a name to what matters: not spaces, quoting, ``np.``, ``.0`` or the factors' order."""
    for noise in (" ", "np.", "numpy.", "Q(", "'", '"', "(", ")"):
        name = name.replace(noise, "")
    return sorted(name.replace(".0]", "]").split(":"))


def check_row_by_row(factor: Factor, sample: Sample) -> None:
    """Refuse to evaluate on other rows a factor such as ``x - x.mean()``."""
    x = factor.expression
    if ("row by row", x.key) not in sample.memo:
        sample.memo["row by row", x.key] = is_row_by_row(
            factor, sample.raw, sample.rows.values[x.key]
        )
    if not sample.memo["row by row", x.key]:
        raise RegcompareError(
            f"{x.name} depends on the other rows, so it would change its meaning on new ones. "
            "Write center(x) or standardize(x), which remember the fitted rows, or compute the "
            "column before fitting."
        )


def build_designs(
    formulas: Sequence[str],
    data: Any,
    options: RowOptions,
    *,
    dispersion: str | None = None,
    missing: str = "warn",
) -> list[Design]:
    """Return one design for each formula, all on the rows that are complete for all of them."""
    partitioned = is_partitioned(data)
    frame = data if partitioned else frames.as_frame(data)
    if partitioned:
        scope = Scope(list(frame.columns), None, [frame.index.name])
    else:
        scope = Scope(list(frame.columns), len(frame), frame.index.names)
    taken = [value for value in options.given().values() if isinstance(value, str)]
    parsed = [read_formula(text, scope, taken=taken) for text in formulas]
    extra = []
    if dispersion is not None:
        outcomes = [c for formula in parsed for y in formula.outcome for c in y.columns]
        extra = [read_formula(dispersion, scope, taken=taken + outcomes, one_sided=True)]
        for formula in parsed:
            check_outcome_absent(formula.outcome, extra[0])
    plan = Plan(parsed + extra, options, scope, missing)
    sample: Sample
    if partitioned:
        sample = PartitionedSample(plan, frame)
        contrasts = sample.contrasts
    else:
        sample, contrasts = draw_sample(plan, frame, options)

    def design(formula: Formula, spread: Design | None) -> Design:
        columns, terms = code_terms(formula, sample.factors, contrasts)
        coded = [_outcome_column(y, sample.factors[y.key]) for y in formula.outcome]
        outcome = tuple(column for column, _ in coded)
        event = coded[0][1] if coded else None
        for column in (INTERCEPT, *columns, *outcome):
            sample.columns.setdefault(column, len(sample.columns))
        return Design(formula, sample, columns, terms, outcome, event, spread)

    spread = design(extra[0], None) if extra else None
    return [design(formula, spread) for formula in parsed]


def _outcome_column(y: Expression, factor: Factor) -> tuple[Column, Any]:
    """Return the outcome as a column, and the level that counts as 1 if it has levels."""
    if factor.levels is None:
        if factor.width > 1:
            raise RegcompareError(f"The outcome {y.name} has {factor.width} columns; give one.")
        return Column((Part(y.key),), y.name, y.key), None
    spelt = [str(level).strip().lower() for level in factor.levels]
    for pair in _EVENTS:
        if set(spelt) <= set(pair) and len(set(spelt)) == len(spelt):
            coding = np.array([level == pair[1] for level in spelt], dtype=float)
            event = factor.levels[int(coding.argmax())] if coding.any() else pair[1]
            return Column((Part(y.key, contrast=coding.tobytes()),), y.name, y.key), event
    raise RegcompareError(
        f"The outcome {y.name} holds the labels {listing(factor.levels)}, and nothing says which "
        f"is the event. Write it as I({quoted(y.variable) if y.variable else y.name} == "
        f"{_literal(factor.levels[-1])}), naming the one that you mean. If they are scores, make "
        "the column numeric."
    )


def _literal(level: Any) -> str:
    return f'"{level}"' if isinstance(level, str) else repr(level)

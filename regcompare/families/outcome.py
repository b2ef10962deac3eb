"""One pass that describes the outcome, for the checks, starting values and default priors."""

from dataclasses import dataclass

import numpy as np

from regcompare.design import Design, Rows


@dataclass(frozen=True)
class Outcome:
    """Facts about the outcome. `mean` and `sd` are weighted; a pair counts as its proportion."""

    name: str
    paired: bool  # successes + failures
    has_weights: bool  # precision weights or trials, not sampling weights
    nobs: int  # rows, each counted by its frequency weight
    total: float  # the sum of the weights
    mean: float
    sd: float
    low: float
    high: float
    whole: bool
    whole_weights: bool
    whole_products: bool  # of the outcome and its weight
    mean_offset: float
    mean_exposure: float  # the mean of exp(offset)

    @property
    def binary(self) -> bool:
        return self.whole and not self.paired and self.low >= 0 and self.high <= 1


def describe_outcome(design: Design) -> Outcome:
    """Summarise the outcome, once for all the models that share it."""
    sample = design.sample
    if ("outcome", design.outcome) in sample.memo:
        return sample.memo["outcome", design.outcome]
    with np.errstate(all="ignore"):
        origin = float(design.response(sample.pilot(64))[0].mean())  # keeps the squares accurate

    def summarise(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(all="ignore"):
            raw, (y, w) = rows.matrix(design.outcome), design.response(rows)
            counts = rows.counts
            mass, gap = counts if w is None else counts * w, y - origin
            sums = [counts.sum(), mass.sum(), mass @ gap, mass @ gap**2, 0.0, mass.sum()]
            if rows.offset is not None:
                sums[4:] = mass @ rows.offset, mass @ np.exp(rows.offset)
            ragged = [_ragged(raw), 0.0, 0.0]
            if w is not None:
                ragged[1:] = _ragged(w), _ragged(w * y)
        return np.array(sums), np.array([-raw.min(), raw.max(), *ragged])

    sums, peaks = sample.reduce(summarise, lambda a, b: (a[0] + b[0], np.maximum(a[1], b[1])))
    nobs, total = sums[:2]
    gap, squares, offset, exposure = sums[2:] / total
    low, high = -peaks[0], peaks[1]
    constant = low == high and len(design.outcome) == 1
    sample.memo["outcome", design.outcome] = outcome = Outcome(
        name=design.outcome_name,
        paired=len(design.outcome) == 2,
        has_weights="weights" in sample.options,
        nobs=round(nobs),
        total=total,
        mean=low if constant else origin + gap,
        sd=0.0 if constant else np.sqrt(max(squares - gap**2, 0) * nobs / max(nobs - 1, 1)),
        low=low,
        high=high,
        whole=peaks[2] < 1e-8,
        whole_weights=peaks[3] < 1e-8,
        whole_products=peaks[4] < 0.05,
        mean_offset=offset,
        mean_exposure=exposure,
    )
    return outcome


def _ragged(values: np.ndarray) -> float:
    """Return the largest distance from a whole number."""
    return float(np.abs(values - np.rint(values)).max())

"""The printed summary of a posterior."""

from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from scipy import special

from regcompare.bayes.in_force import prior_lines
from regcompare.errors import check_choice
from regcompare.labels import label
from regcompare.results import Summary
from regcompare.results.quantity import check_level

if TYPE_CHECKING:
    from regcompare.bayes.posterior import Posterior

Method = Literal["equal_tailed", "hdi"]
INTERVALS = {"equal_tailed": "equal-tailed", "hdi": "highest density"}
_BARS, _BINS = "▁▂▃▄▅▆▇█", 9


def interval(values: np.ndarray, level: float, method: Method = "equal_tailed") -> np.ndarray:
    """Return the (2, q) limits that hold `level` of each column of (draws, q) values."""
    check_choice("method", method, INTERVALS)
    if method == "hdi":
        from arviz_stats.base import array_stats

        return array_stats.hdi(values.T, level).T
    ordered = np.array(values.T, order="C")
    ordered.sort()  # with SIMD, quicker than the selection that it saves
    return np.quantile(ordered, [(1 - level) / 2, (1 + level) / 2], axis=-1, overwrite_input=True)


def summary(self: "Posterior", *, level: float = 0.95, method: Method = "equal_tailed") -> Summary:
    """Return the model, its posterior, the sampler's diagnostics and the priors, for reading.

    ``mad_sd`` is the median absolute deviation, scaled to equal the SD of a normal distribution.
    The histogram spans the middle 99% of the draws.

    Parameters
    ----------
    level : float, default 0.95
        The probability that each interval holds.
    method : {"equal_tailed", "hdi"}, default "equal_tailed"
        As in `conf_int`.
    """
    level, values = check_level(level), self.draws.to_numpy()
    (low, high), median = interval(values, level, method), np.median(values, axis=0)
    columns = {
        "mean": values.mean(axis=0),
        "sd": values.std(axis=0, ddof=1),
        "median": median,
        "mad_sd": np.median(np.abs(values - median), axis=0) / special.ndtri(0.75),
        "conf_low": low,
        "conf_high": high,
    }
    table = pd.DataFrame(columns, index=self.names)
    if self.kind == "posterior":
        for name, column in self.diagnostics().drop(columns="mcse_mean").items():
            table[name] = column.map("{:.3f}".format if name == "r_hat" else "{:.0f}".format)
    table["histogram"] = [histogram(column) for column in values.T]
    facts = self.facts() | {
        "Draws": f"{len(values):,}, seed {self.seed}",
        "Intervals": f"{100 * level:g}%, {INTERVALS[method]}",
    }
    priors = pd.Series(prior_lines(self.joint_prior)).to_frame("prior")
    title = self.title if self.converged else f"{self.title} (NOT CONVERGED)"
    return Summary(title, facts, [x.rename(index=label) for x in (table, priors)], self.notes())


def histogram(values: np.ndarray) -> str:
    """Draw a histogram in a few characters.

    >>> histogram(np.sqrt(np.arange(1000)))
    '▂▂▃▄▅▆▇██'
    """
    low, high = np.quantile(values, [0.005, 0.995])
    if not 0 < high - low < np.inf:
        return ""
    counts = np.histogram((values - low) / (high - low), _BINS, (0, 1))[0]
    return "".join(_BARS[min(int(len(_BARS) * n / counts.max()), len(_BARS) - 1)] for n in counts)

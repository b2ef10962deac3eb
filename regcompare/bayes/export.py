"""Hand a posterior to ArviZ."""

from typing import TYPE_CHECKING, Any

import numpy as np

from regcompare.design.sample import map_blocks
from regcompare.errors import RegcompareError
from regcompare.files import require

if TYPE_CHECKING:
    from regcompare.bayes.posterior import Posterior

MAX_CELLS = 2**27  # a gigabyte of log densities
_DIMENSIONS = ("chain", "draw", "row")


def to_arviz(self: "Posterior", *, log_likelihood: bool = True) -> Any:
    """Return an ``InferenceData`` for ArviZ 0.x, or a ``DataTree`` for ArviZ 1.x.

    Each parameter is a variable and each walker a chain. ArviZ reads "/" as a path, so in a name
    it becomes "÷". A row is repeated as often as its frequency weight, and a binomial outcome
    is a proportion. Draws from `sample_prior` go in the ``prior`` group.

    Parameters
    ----------
    log_likelihood : bool, default True
        Include each draw's log density in each row, which ``arviz.loo`` needs. That is limited
        to a gigabyte: about 33,000 rows at 4,000 draws.
    """
    arviz, chains = require("arviz", "arviz"), self.chains
    log_likelihood = log_likelihood and self.kind != "prior"
    if log_likelihood and self.nobs * len(self.beta) > MAX_CELLS:
        raise RegcompareError(
            f"The log likelihood of {len(self.beta):,} draws in {self.nobs:,} rows would take "
            "over a gigabyte. Pass log_likelihood=False, and use this posterior's own loo()."
        )
    self.warn_if_unconverged()
    rows, outcome = self.design.sample.rows, _legal(self.design.outcome_name)
    if rows.freq is not None:
        rows = rows.select(np.repeat(np.arange(rows.size), rows.freq.astype(int)))
    parameters = {_legal(name): chains[..., j] for j, name in enumerate(self.names)}
    groups = {
        "prior" if self.kind == "prior" else "posterior": parameters,
        "observed_data": {outcome: self.design.response(rows)[0]},
    }
    if log_likelihood:
        whole = self.at(self.log_chains.reshape(-1, len(self.names)))
        density = np.hstack(list(map_blocks(whole.log_density, rows, len(whole.beta))))
        groups["log_likelihood"] = {outcome: density.reshape(*chains.shape[:2], -1)}
    dims = {outcome: ["row"]}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, dims=dims)
    return arviz.from_dict(groups, dims=dims)


def _legal(name: str) -> str:
    return name.replace("/", "÷") + "_" * (name in _DIMENSIONS)

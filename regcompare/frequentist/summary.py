"""What a fit prints."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regcompare.labels import label
from regcompare.results import Summary
from regcompare.results.quantity import check_level
from regcompare.results.summary import shown

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit


def summary(self: "Fit", *, level: float = 0.95) -> Summary:
    """Return the model, its estimates, its fit statistics and any cautions, for reading."""
    table = self.tidy(level=level)
    if self.likelihood.extra_names:
        extra = self.infer_extra(check_level(level)).table(self.likelihood.extra_names, level)
        table = pd.concat([table, extra])
    table = table.set_index(table["term"].map(label).rename(None)).drop(columns=["term", "level"])
    clusters, df = self.covariance.clusters, self.df_test
    statistics = {
        "R²": self.rsquared,
        "adjusted R²": self.rsquared_adj,
        "deviance R²": self.pseudo_rsquared,
        "log likelihood": self.llf,
        "AIC": self.aic,
        "BIC": self.bic,
    }
    facts = self.facts() | {
        "Errors": self.cov_type + (f", {clusters:,} clusters" if clusters else ""),
        "Intervals": f"{100 * level:g}%, " + ("normal" if np.isinf(df) else f"t on {df:,} df"),
        "Fit": ", ".join(f"{k} {shown(v)}" for k, v in statistics.items() if not np.isnan(v)),
    }
    notes = self.notes()
    if self.family.extra:
        counted = " and ".join(self.family.extra)
        notes.append(f"AIC and BIC count {counted}, as R does and statsmodels does not.")
    return Summary("Frequentist fit", facts, [table], notes)

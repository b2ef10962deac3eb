"""What a reader must be told about a fit. Each caution is a warning and a note in the summary."""

import numpy as np
from scipy import special

from regcompare.errors import EstimabilityWarning, RegcompareWarning, listing
from regcompare.frequentist.estimate import Estimate
from regcompare.solve.basis import dependences

OVERDISPERSED = 1.3  # Pearson chi-square over its degrees of freedom


def cautions(estimate: Estimate, cov_type: str) -> dict[str, type[RegcompareWarning]]:
    """Return each message with its kind of warning."""
    likelihood = estimate.likelihood
    basis, family, names = likelihood.basis, likelihood.family, likelihood.design.names
    found: dict[str, type[RegcompareWarning]] = {}
    if basis.null.size:
        spline = any("cr(" in names[j] or "cc(" in names[j] for j in basis.aliased)
        found[
            f"Some columns are exactly collinear: {dependences(basis)}. The later column is not "
            "estimable (NaN), and the others are not adjusted for it. "
            + ("Give the spline constraints='center'." if spline else "Remove one of them.")
        ] = EstimabilityWarning
    if basis.weak.size:
        found[
            f"Nearly collinear with earlier columns: {listing(names[j] for j in basis.weak)}. "
            "Their coefficients hang on the data's last digits. Centre the variables, or drop one."
        ] = EstimabilityWarning
    if estimate.runaway.size:
        involved = [names[j] for j in np.flatnonzero(estimate.runaway.any(axis=1))]
        found[
            f"Separation: some outcomes are predicted perfectly, so these coefficients run to "
            f"infinity and are not estimable (NaN): {listing(involved)}. The posterior from "
            "sample() is finite."
        ] = EstimabilityWarning
    if family.name == "negative_binomial" and len(estimate.point) == basis.rank:
        found[
            "The counts are not overdispersed: theta is infinite, and this is the Poisson fit."
        ] = RegcompareWarning
    df = estimate.df_resid
    if family.name == "poisson" and cov_type == "nonrobust" and df > 0:
        ratio = estimate.pearson / df
        if ratio > OVERDISPERSED and special.chdtrc(df, estimate.pearson) < 0.001:
            found[
                f"The counts are overdispersed, with {ratio:.3g} times the Poisson variance, so "
                "these errors are too small. Use family='negative_binomial' or cov_type='HC3'."
            ] = RegcompareWarning
    return found

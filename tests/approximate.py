"""Comparisons in both methods, without the sampler's cost."""

import regcompare as rc


def both(models, data, *, priors=None, draws=200, seed=1, **options):
    """Use laplace() for the posteriors: the Bayesian bootstrap reads none of their draws."""
    fits = rc.compare(models, data, method="frequentist", **options).fits
    posteriors = {
        name: rc.Model(fit.likelihood).laplace(priors=priors, draws=draws, seed=seed)
        for name, fit in fits.items()
    }
    return rc.Comparison(list(fits), fits, posteriors)

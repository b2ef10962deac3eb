"""Priors, the posterior density, and sampling it with emcee."""

from regcompare.bayes.posterior import Posterior, sample

__all__ = ["Posterior", "sample"]

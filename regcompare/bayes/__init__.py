"""Priors, the posterior density, and sampling it with emcee."""

from regcompare.bayes.draw import laplace, sample, sample_prior
from regcompare.bayes.posterior import Posterior
from regcompare.results.simulation import settle_seed

__all__ = ["Posterior", "laplace", "sample", "sample_prior", "settle_seed"]

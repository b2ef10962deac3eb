"""Priors, the posterior density, and sampling it with emcee."""

from regcompare.bayes.draw import laplace, sample, sample_prior, settle_seed
from regcompare.bayes.posterior import Posterior

__all__ = ["Posterior", "laplace", "sample", "sample_prior", "settle_seed"]

"""What the tests of model checks share: R's values, and a posterior known in closed form."""

import json
from pathlib import Path

import numpy as np
from scipy import stats

import regcompare as rc

R = json.loads((Path(__file__).parent / "reference" / "checking.json").read_text())
FLAT = {"Intercept": rc.Flat(), "*": rc.Flat()}
ALL_FLAT = FLAT | {"sigma": rc.Flat()}


def exact_loo(X, y):
    """Return each row's left-out log density in a linear model with flat priors: a Student t."""
    n, p = X.shape
    Q = np.linalg.qr(X)[0]
    rest, residual = 1 - (Q * Q).sum(axis=1), y - Q @ (Q.T @ y)
    df = n - 1 - p - 1  # one fewer than under p(sigma) = 1 / sigma
    variance = (residual @ residual - residual**2 / rest) / df / rest
    return stats.t.logpdf(residual / rest, df, scale=np.sqrt(variance))


def unconverged(post):
    """Return the same draws, as if the sampler had given up."""
    parts = post.likelihood, post.joint_prior, post.log_chains, len(post.beta), post.seed
    return rc.Posterior(*parts, "R-hat is up to 1.500")

"""The Bayesian bootstrap of several models at once (Rubin 1981; Newton and Raftery 1994).

Two posteriors fitted apart say nothing of how their coefficients move together. Here each draw
is one set of Dirichlet weights on the rows, under which every model is refitted with its prior as
a penalty, so a difference between models has a distribution. On long data the refits are linear
in the weights, and that distribution is a normal one that a single pass gives.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import special

from regcompare.bayes import Posterior
from regcompare.bayes.density import Density
from regcompare.bayes.modes import find_modes
from regcompare.bayes.posterior import summarise_draws
from regcompare.comparison.change_sandwich import Anchor, moments
from regcompare.comparison.change_statistics import Plan, grams
from regcompare.design import Rows, Sample
from regcompare.errors import ConvergenceWarning, about, warn
from regcompare.frequentist.estimate import Estimate, estimate
from regcompare.parallel import thread_map
from regcompare.results import Inference
from regcompare.results.quantity import moves_along
from regcompare.solve import Block

MOST_ROWS = 5_000  # with more, or more cells in the widest design, the refits are linearised
MOST_CELLS = 200_000

_BATCH_CELLS, _BATCH_DRAWS = 2**15, 250  # of weights at a time
_TOLERANCE = 1e-6  # on the squared length of the last step, in posterior SDs
_MOST_STEPS = 300

Refit = Callable[[np.ndarray], tuple[np.ndarray, int]]  # weights -> betas, unfinished draws


def bootstrap(
    posteriors: Mapping[str, Posterior], sample: Sample, plan: Plan, level: float
) -> tuple[Inference, str]:
    """Estimate a plan, and name the method.

    The size, seed and number of draws come from all of `posteriors` and not from the plan, so
    every table of one comparison rests on the same weights.
    """
    models = {}
    for name in plan.models:
        with about(f"Model {name!r}"):
            posterior = posteriors[name]
            models[name] = _Penalised(posterior) if penalised(posterior) else _Plain(posterior)
    anchors = {name: model.anchor for name, model in models.items()}
    parts = [each.expand(anchors[each.model].beta) for each in plan.statistics]
    owners = [posteriors[each.model].likelihood for each in plan.statistics]
    # The prior alone decides a collinear number, and no weights can move that.
    unknown = plan.touched(
        [moves_along(part.jacobian, x.basis.null) for x, part in zip(owners, parts, strict=True)]
    )

    widest = max(len(each.design.columns) for each in posteriors.values())
    if sample.size > MOST_ROWS or sample.size * widest > MOST_CELLS:
        total, squares = moments(anchors, sample, plan, parts)
        errors = np.sqrt(np.maximum(squares - total**2 / owners[0].outcome.nobs, 0))
        values = plan.C @ np.concatenate([part.value for part in parts])
        half, untested = special.ndtri((1 + level) / 2) * errors, np.full(len(values), np.nan)
        found = Inference(values, errors, values - half, values + half, untested, untested)
        name = "Bayesian bootstrap, linearised"
    else:
        first = next(iter(posteriors.values()))
        draws = _draw(models, sample.pilot(MOST_ROWS), plan, len(first.beta), first.seed)
        found, name = summarise_draws(draws, level), "Bayesian bootstrap"
    return Inference(*np.where(unknown, np.nan, found)), name


def penalised(posterior: Posterior) -> bool:
    """Tell whether a model's refits carry its prior.

    In least squares the default prior shrinks by under 1 / (6 n), and leaving it out makes
    Gelbach's identity exact.
    """
    likelihood = posterior.likelihood
    p = len(likelihood.design.columns)
    given = posterior.joint_prior.given[:p].any()
    return bool(given or not likelihood.is_linear or likelihood.outcome.nobs <= p)


def _draw(
    models: Mapping[str, "_Plain | _Penalised"], rows: Rows, plan: Plan, draws: int, seed: int
) -> np.ndarray:
    """Return (draws, numbers), in batches whose weights depend on the seed alone."""
    refits = {name: model.refit(rows) for name, model in models.items()}
    maps = [each.reweighted(rows) for each in plan.statistics]
    step = min(_BATCH_CELLS // rows.size, _BATCH_DRAWS)
    total = rows.counts.sum()

    def batch(start: int) -> tuple[np.ndarray, int]:
        random = np.random.default_rng([seed, 1981, start])
        # A row that stands for f rows gets the sum of f exponential weights.
        shape = 1.0 if rows.freq is None else rows.freq
        weights = random.standard_gamma(shape, (min(step, draws - start), rows.size))
        weights *= total / weights.sum(axis=1, keepdims=True)
        fitted = {name: refit(weights) for name, refit in refits.items()}
        values = [
            f(fitted[s.model][0], weights) for f, s in zip(maps, plan.statistics, strict=True)
        ]
        return np.hstack(values) @ plan.C.T, sum(left for _, left in fitted.values())

    found, unfinished = zip(*thread_map(batch, range(0, draws, step)), strict=True)
    if sum(unfinished) > draws / 100:
        warn(
            f"{sum(unfinished):,} refits of the Bayesian bootstrap, in {draws:,} draws, stopped "
            "short of a maximum, as happens where a mean meets the edge of its range. Its "
            "intervals may be too narrow. Try another link, or tighter priors.",
            ConvergenceWarning,
        )
    return np.vstack(found)


class _Plain:
    """Weighted least squares."""

    def __init__(self, posterior: Posterior) -> None:
        self.likelihood = posterior.likelihood
        self.anchor = Anchor.of(estimate(self.likelihood))

    def refit(self, rows: Rows) -> Refit:
        block, T = self.likelihood.block(rows), self.likelihood.basis.T
        eta, _ = self.likelihood.predictors(block, self.anchor.estimate.point)
        Z = np.asarray(block.Z)
        pulls = Z * (block.y - eta)[:, None]  # residuals keep the digits of a large outcome

        def solve(weights: np.ndarray) -> tuple[np.ndarray, int]:
            weights = weights if block.w is None else weights * block.w
            shift = np.linalg.solve(grams(Z, weights), (weights @ pulls)[..., None])
            return self.anchor.beta + shift[..., 0] @ T.T, 0

        return solve


class _Reweighted(Density):
    """The log posterior on `block`, whose frequencies differ from walker to walker."""

    block: Block

    def log_likelihood(self, point: np.ndarray, value: bool = True) -> tuple[Any, np.ndarray]:
        if (point == point[0]).all():  # every climb starts at one point, so its terms serve all
            point = point[:1]
        return self.likelihood.value_and_gradient(self.block, point, value=value)


class _Penalised:
    """The posterior mode, over all parameters and in the sampler's unbounded coordinates."""

    def __init__(self, posterior: Posterior) -> None:
        likelihood, prior = posterior.likelihood, posterior.joint_prior
        self.likelihood, self.prior = likelihood, prior
        density = Density(likelihood, prior)
        mode = find_modes(density)[0]
        self.centre, self.root = mode.centre, mode.root
        self.B = prior.B[: len(likelihood.design.columns)]

        psi = density.bounds.psi
        root = self.root
        if density.bounds.count:
            root = (psi(self.centre + 1e-4 * root.T) - psi(self.centre - 1e-4 * root.T)).T / 2e-4
        point, d = psi(self.centre), likelihood.basis.rank + len(likelihood.extra_names)
        found = Estimate(likelihood, point[:d], root[:d], np.empty((0, 0)), np.nan, np.empty(0))
        self.anchor = Anchor(found, self.B @ point, root[:d] @ (self.B @ root).T)

    def refit(self, rows: Rows) -> Refit:
        block, shared = self.likelihood.block(rows), _Reweighted(self.likelihood, self.prior)

        def solve(weights: np.ndarray) -> tuple[np.ndarray, int]:
            density = copy.copy(shared)  # batches run in threads

            def objective(z: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
                density.block = block._replace(freq=weights[which])
                value, gradient = density(self.centre + z @ self.root.T)
                return value, gradient @ self.root

            with np.errstate(all="ignore"):
                z, unfinished = _climb(objective, len(weights), len(self.centre))
            return density.bounds.psi(self.centre + z @ self.root.T) @ self.B.T, unfinished

        return solve


def _climb(
    objective: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]], count: int, d: int
) -> tuple[np.ndarray, int]:
    """Maximise `count` functions at once by BFGS, and count those left unfinished.

    The coordinates are whitened at the unweighted mode, so every climb starts at 0 with a
    curvature near 1, and none needs a Hessian of its own.
    """
    found, which = np.zeros((count, d)), np.arange(count)
    value, gradient = objective(found, which)
    inverse, reach = np.tile(np.eye(d), (count, 1, 1)), np.ones(count)
    for _ in range(_MOST_STEPS):
        step = np.einsum("mij,mj->mi", inverse, gradient)
        promise = np.einsum("mi,mi->m", step, gradient)
        done = promise < _TOLERANCE
        found[which[done]] += step[done]
        state = (which, value, gradient, inverse, reach, step, promise)
        which, value, gradient, inverse, reach, step, promise = (x[~done] for x in state)
        if not len(which):
            break
        step *= reach[:, None]
        higher, slope = objective(found[which] + step, which)
        left = np.einsum("mi,mi->m", slope, step)
        # Near the top, rounding hides the gain in the value but not in the gradient.
        good = (higher >= value) | ((np.abs(left) < promise / 4) & (promise < 1e-3))
        good &= np.isfinite(higher) & np.isfinite(left)
        bent = good & (left < 0.999 * reach * promise)
        inverse[bent] = _updated(inverse[bent], step[bent], (gradient - slope)[bent])
        found[which[good]] += step[good]
        value[good], gradient[good] = higher[good], slope[good]
        reach = np.where(good, 1.0, reach / 3)
    return found, len(which)


def _updated(inverse: np.ndarray, step: np.ndarray, fall: np.ndarray) -> np.ndarray:
    """Return the inverse curvatures after a `step` over which the gradient fell by `fall`."""
    s = step / np.einsum("mi,mi->m", step, fall)[:, None]
    u = np.einsum("mij,mj->mi", inverse, fall)
    v = (step + s * np.einsum("mi,mi->m", fall, u)[:, None]) / 2 - u
    outer = s[:, :, None] * v[:, None, :]
    return inverse + outer + outer.transpose(0, 2, 1)

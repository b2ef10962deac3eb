"""Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021).

These are the numbers that arviz-stats gives, and the tests hold them to it. They are computed
here, for many parameters at once, because its loop took longer than the sampling that it judged.
"""

import functools

import numpy as np
from scipy import fft, special

Diagnostics = dict[str, np.ndarray]

MAX_R_HAT = 1.01
_CELLS = 2**16  # draws × parameters at a time


def diagnose(chains: np.ndarray) -> Diagnostics:
    """Return R-hat and the bulk and tail ESS of (walkers, steps, d) draws; NaN if stuck."""
    step = max(1, _CELLS // (chains.shape[0] * chains.shape[1]))
    with np.errstate(all="ignore"):
        parts = [_diagnose(chains[..., j : j + step]) for j in range(0, chains.shape[2], step)]
    return dict(zip(("r_hat", "ess_bulk", "ess_tail"), np.hstack(parts), strict=True))


def mcse_mean(chains: np.ndarray) -> np.ndarray:
    """Return the Monte Carlo standard error of each parameter's mean."""
    with np.errstate(all="ignore"):
        return chains.std(axis=(0, 1), ddof=1) / np.sqrt(_ess(_split(chains)))


def shortfall(found: Diagnostics, draws: int) -> str | None:
    """Say how the diagnostics break the sampler's promise, if they do."""
    r_hat, bulk, tail = found["r_hat"].max(), found["ess_bulk"].min(), found["ess_tail"].min()
    if r_hat <= MAX_R_HAT and bulk >= draws / 2 and tail >= draws / 4:
        return None
    return f"R-hat is up to {r_hat:.3f}, bulk ESS down to {bulk:,.0f} and tail ESS to {tail:,.0f}"


def _diagnose(chains: np.ndarray) -> np.ndarray:
    halves = _split(chains)
    z, ordered = _normal_scores(halves)
    median = _quantile(ordered, 0.5)
    r_hat = np.maximum(_r_hat(z), _r_hat(_normal_scores(np.abs(halves - median))[0]))
    if chains.shape[1] % 2:  # the middle step is in neither half
        ordered = np.sort(chains.reshape(-1, len(halves)).T)
    tails = [_ess(halves <= _quantile(ordered, share)) for share in (0.05, 0.95)]
    return np.array([r_hat, _ess(z), np.minimum(*tails)])


def _split(chains: np.ndarray) -> np.ndarray:
    """Return the first and last half of each chain, as (d, 2 walkers, steps / 2)."""
    half, by_parameter = chains.shape[1] // 2, chains.transpose(2, 0, 1)
    both = np.concatenate([by_parameter[..., :half], by_parameter[..., -half:]], axis=1)
    return np.ascontiguousarray(both)


def _quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    below, part = divmod(share * (ordered.shape[1] - 1), 1)
    low, high = ordered[:, int(below)], ordered[:, int(below) + 1]
    return (low + part * (high - low))[:, None, None]


@functools.lru_cache(maxsize=2)
def _scores(count: int) -> np.ndarray:
    """Return Blom's normal scores for the ranks 1, 1.5, 2, ..., count."""
    return special.ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))


def _normal_scores(halves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the normal score of each draw's rank, with ties averaged, and the sorted draws."""
    d, count = len(halves), halves[0].size
    order = (halves.reshape(d, count).argsort() + count * np.arange(d)[:, None]).ravel()
    ordered = halves.ravel()[order]
    fresh = np.ones(d * count + 1, dtype=bool)
    fresh[1:-1] = ordered[1:] != ordered[:-1]
    fresh[::count] = True
    edges = np.flatnonzero(fresh)
    lengths = np.diff(edges)
    z = np.empty(d * count)
    z[order] = _scores(count)[2 * (edges[:-1] % count) + lengths - 1].repeat(lengths)
    return z.reshape(halves.shape), ordered.reshape(d, count)


def _r_hat(z: np.ndarray) -> np.ndarray:
    steps, means = z.shape[2], z.mean(axis=2)
    within = np.einsum("ijk,ijk->i", z, z) / z[0].size - (means**2).mean(axis=1)
    return np.sqrt((steps - 1) / steps * (1 + means.var(axis=1, ddof=1) / within))


def _ess(x: np.ndarray) -> np.ndarray:
    """Sum autocorrelations in pairs while these stay positive and fall (Geyer 1992)."""
    d, chains, steps = x.shape
    means = x.mean(axis=2, keepdims=True)
    size = fft.next_fast_len(2 * steps, real=True)
    waves = fft.rfft(x - means, size).view(float)
    power = np.einsum("ijk,ijk->ik", waves, waves)
    covariance = fft.irfft(power[:, ::2] + power[:, 1::2], size)[:, :steps] / (chains * steps)
    within = covariance[:, :1]
    rho = 1 - (within * steps / (steps - 1) - covariance) / (within + means.var(axis=1, ddof=1))
    rho[:, 0] = 1.0

    last, each = max((steps - 3) // 2, 0), np.arange(d)
    pairs = rho[:, : 2 * last + 1 : 2] + rho[:, 1 : 2 * last + 2 : 2]
    counted = np.logical_and.accumulate(pairs[:, :last] > 0, axis=1)
    end = counted.sum(axis=1)
    tau = 2 * (np.minimum.accumulate(pairs[:, :last], axis=1) * counted).sum(axis=1) - 1
    tau += np.where(pairs[each, end] >= 0, rho[each, 2 * end], np.maximum(rho[each, 2 * end], 0))
    ess = chains * steps / np.maximum(tau, 1 / np.log10(chains * steps))
    return np.where(within[:, 0] > 0, ess, np.nan)

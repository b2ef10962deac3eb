"""Densities, histogram bins and lowess, each in time proportional to the number of values."""

import numpy as np

_GRID = 256
_LOWESS_BINS = 500


def span(values: np.ndarray) -> tuple[float, float]:
    """Return the range to draw: all of it, but for tails so long that they would hide the rest."""
    values = values[np.isfinite(values)]
    least, low, high, most = np.quantile(values, [0, 0.025, 0.975, 1])
    if high > low:
        least, most = max(least, low - 0.6 * (high - low)), min(most, high + 0.6 * (high - low))
    pad = 0.0 if most > least else max(abs(most) * 1e-3, 1e-3)
    return least - pad, most + pad


def bandwidth(values: np.ndarray) -> float:
    """Return Silverman's bandwidth, as R's ``bw.nrd0`` does."""
    spread, (low, high) = float(values.std(ddof=len(values) > 1)), np.quantile(values, [0.25, 0.75])
    return 0.9 * (min(spread, (high - low) / 1.34) or spread) * len(values) ** -0.2


def density(
    values: np.ndarray, ends: tuple[float, float], width: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid and a Gaussian kernel density on it, reflected at the ends.

    Values beyond the ends still count in the total, so the heights are true.
    """
    from scipy.ndimage import gaussian_filter1d

    step = (ends[1] - ends[0]) / _GRID
    counts = np.histogram((values - ends[0]) / step, _GRID, (0, _GRID))[0]
    smooth = gaussian_filter1d(counts / len(values) / step, np.clip(width / step, 0.5, _GRID))
    return ends[0] + step * (np.arange(_GRID) + 0.5), smooth


def bin_edges(values: np.ndarray, ends: tuple[float, float] | None = None) -> np.ndarray:
    """Return a histogram's edges. Whole numbers get bins of whole widths, centred on them."""
    low, high = ends or (values.min(), values.max())
    count = int(np.clip(2 * len(values) ** (1 / 3), 8, 40))
    if low == high or (abs(values).max() < 1e12 and (values == np.rint(values)).all()):
        step = max(np.round((high - low) / count), 1.0)
        return low - 0.5 + step * np.arange((high - low) // step + 2)
    return np.linspace(low, high, count + 1)


def lowess(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the (2, k) points of a lowess curve of the mean, or none if x has under 5 values.

    Long data are first averaged in bins of equal counts, which a span of 2/3 cannot tell apart.
    """
    from statsmodels.nonparametric.smoothers_lowess import lowess

    known = np.isfinite(x) & np.isfinite(y)
    order = np.argsort(x[known])
    xy = np.array([x[known][order], y[known][order]])
    if np.count_nonzero(np.diff(xy[0]) > 1e-9 * np.ptp(xy[0])) < 4:
        return np.empty((2, 0))
    if len(order) > 4 * _LOWESS_BINS:
        edges = np.linspace(0, len(order), _LOWESS_BINS + 1).astype(int)
        xy = np.add.reduceat(xy, edges[:-1], axis=1) / np.diff(edges)
    with np.errstate(all="ignore"):
        return lowess(xy[1], xy[0], it=0, delta=0.01 * np.ptp(xy[0]), is_sorted=True).T

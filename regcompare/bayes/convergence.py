"""R-hat and effective sample sizes (Vehtari et al. 2021), from arviz-stats."""

import numpy as np

MAX_R_HAT = 1.01


def diagnose(chains: np.ndarray) -> dict[str, np.ndarray]:
    """Return R-hat and the bulk and tail ESS of (walkers, steps, d) draws."""
    from arviz_stats.base import array_stats

    by_parameter = chains.transpose(2, 0, 1)
    found = {
        "r_hat": array_stats.rhat(by_parameter),
        "ess_bulk": array_stats.ess(by_parameter, method="bulk"),
        "ess_tail": array_stats.ess(by_parameter, method="tail", prob=(0.05, 0.95)),
    }
    frozen = np.ptp(by_parameter, axis=(1, 2)) == 0  # arviz gives these the full ESS
    return {name: np.where(frozen, np.nan, values) for name, values in found.items()}


def mcse_mean(chains: np.ndarray) -> np.ndarray:
    """Return the Monte Carlo standard error of each parameter's mean."""
    from arviz_stats.base import array_stats

    by_parameter = chains.transpose(2, 0, 1)
    sd = by_parameter.std(axis=(1, 2))  # arviz takes tiny units for a constant
    return sd * array_stats.mcse(by_parameter / sd[:, None, None], method="mean")


def shortfall(chains: np.ndarray, draws: int) -> str | None:
    """Say how the draws break the sampler's promise, if they do."""
    found = diagnose(chains)
    r_hat, bulk, tail = found["r_hat"].max(), found["ess_bulk"].min(), found["ess_tail"].min()
    if r_hat <= MAX_R_HAT and bulk >= draws / 2 and tail >= draws / 4:
        return None
    return f"R-hat is up to {r_hat:.3f}, bulk ESS down to {bulk:,.0f} and tail ESS to {tail:,.0f}"

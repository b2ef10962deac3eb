"""Link functions: statsmodels' own, under our names and imported on first use."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from regcompare.errors import RegcompareError

_CLASSES = {
    "identity": "Identity",
    "log": "Log",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "inverse": "InversePower",
}


@dataclass(frozen=True)
class Link:
    """The map from the mean, mu, to the linear predictor, eta."""

    name: str
    given: Any = field(default=None, compare=False, repr=False)

    @cached_property
    def statsmodels(self) -> Any:
        """The statsmodels link object."""
        from statsmodels.genmod.families import links  # over a second, and OLS needs none of it

        return self.given or getattr(links, _CLASSES[self.name])()

    def __call__(self, mu: Any) -> Any:
        return mu if self.name == "identity" else self.statsmodels(mu)

    def inverse(self, eta: Any) -> Any:
        """Return mu."""
        with np.errstate(over="ignore", divide="ignore"):
            return eta if self.name == "identity" else self.statsmodels.inverse(eta)

    def slope(self, eta: Any) -> Any:
        """Return d mu / d eta."""
        if self.name == "identity":
            return np.ones_like(eta, dtype=float)
        if self.name == "logit":  # symmetric, and statsmodels' overflows to NaN on the right
            eta = -np.minimum(np.abs(eta), 700)
        with np.errstate(over="ignore", divide="ignore"):
            return self.statsmodels.inverse_deriv(eta)

    def bend(self, eta: Any) -> Any:
        """Return the second derivative of mu."""
        return np.exp(eta) if self.name == "log" else self.statsmodels.inverse_deriv2(eta)


def make_link(link: Any) -> Link:
    """Return the link for one of our names or for a statsmodels link."""
    if isinstance(link, str):
        return Link(link)
    link = link() if isinstance(link, type) else link
    if not hasattr(link, "inverse_deriv2"):
        raise RegcompareError(f"link= must be a name such as 'log', not {type(link).__name__}.")
    spelt = type(link).__name__.lower().replace("_", "")
    for name, kind in _CLASSES.items():
        if spelt == kind.lower():
            return Link(name)
    return Link(f"power({link.power:g})" if spelt == "power" else spelt, link)

"""Outcome distributions. One definition of each serves the fit, the mode and the sampler."""

from typing import Any

from regcompare.errors import RegcompareError, check_choice, listing
from regcompare.families.continuous import Gamma, Gaussian, StudentT
from regcompare.families.discrete import Binomial, NegativeBinomial, Poisson
from regcompare.families.family import Family, Terms
from regcompare.families.links import Link, make_link
from regcompare.families.outcome import Outcome

__all__ = ["Family", "Link", "Outcome", "Terms", "make_family"]

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (Gaussian, Binomial, Poisson, NegativeBinomial, Gamma, StudentT)
}


def make_family(family: Any, link: Any = None) -> Family:
    """Return the family for a name, or for a statsmodels family, which keeps its own link."""
    if isinstance(family, str):
        check_choice("family", family, FAMILIES)
        kind = FAMILIES[family]
        if isinstance(link, str):
            check_choice("link", link, kind.links)
        return kind(make_link(kind.links[0] if link is None else link))

    given = family if isinstance(family, type) else type(family)
    kinds = {kind.__name__: kind for kind in FAMILIES.values()}
    if not given.__module__.startswith("statsmodels") or given.__name__ not in kinds:
        raise RegcompareError(
            f"family= must be one of {listing(FAMILIES)}, or the statsmodels family of that name, "
            f"not {given.__name__}."
        )
    if link is not None:
        raise RegcompareError("A statsmodels family carries its own link, so leave out link=.")
    family = family() if isinstance(family, type) else family
    if getattr(family, "alpha", 1.0) != 1.0:
        raise RegcompareError(
            f"The negative binomial's dispersion is estimated, so alpha={family.alpha} would be "
            "ignored. Pass family='negative_binomial'."
        )
    return kinds[given.__name__](make_link(family.link))

"""What a picture is given: its results, and the terms, levels and counts that it is asked for."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from regcompare.design import Design
from regcompare.errors import RegcompareError, listing
from regcompare.plots.look import Look, check_look
from regcompare.results import Result
from regcompare.results.quantity import check_level

R = TypeVar("R", bound=Result)
Levels = float | Sequence[float]


def named(source: Any, look: Look, prefer: str = "fits") -> dict[str, Any]:
    """Return the results by name. A comparison gives those that are preferred, if it has them."""
    check_look(look)
    if hasattr(source, "posteriors"):
        source = {name: getattr(source, prefer).get(name, own) for name, own in source.results()}
    elif isinstance(source, Result):
        source = {"": source}
    elif isinstance(source, list | tuple) and all(isinstance(each, Result) for each in source):
        names = [each.formula for each in source]
        if len(set(names)) < len(names):
            names = [kind_of(each).capitalize() for each in source]
        if len(set(names)) < len(names):
            raise RegcompareError("Name these results, as in {'Vague': first, 'Tight': second}.")
        source = dict(zip(names, source, strict=True))
    given = list(source.values()) if isinstance(source, Mapping) and source else [source]
    for each in given:
        if not isinstance(each, Result):
            raise RegcompareError(
                "This picture takes a fit, a posterior, a mapping of names to them, or a "
                f"comparison, not {type(each).__name__}. For a model, call fit() or sample() first."
            )
    return {str(name): each for name, each in source.items()}


def single(source: Any, look: Look, prefer: str = "fits") -> Any:
    """Return the one result that a picture takes."""
    results = named(source, look, prefer)
    if len(results) > 1:
        first = next(iter(results))
        raise RegcompareError(f"This picture shows one result, such as cmp.{prefer}[{first!r}].")
    return next(iter(results.values()))


def kind_of(result: Result) -> str:
    """Return "fit", "posterior", "laplace" or "prior"."""
    return getattr(result, "kind", "fit")


def outcome_of(design: Design) -> str:
    """Name the outcome as it is drawn: successes and failures become a proportion."""
    name = design.outcome_name
    return name if len(design.outcome) == 1 else f"{design.outcome[0].name} / ({name})"


def interval_name(results: Any) -> str:
    """Return "confidence", "credible" or "prior", or those that apply joined by "or"."""
    words = {"fit": "confidence", "prior": "prior"}
    return " or ".join(dict.fromkeys(words.get(kind_of(each), "credible") for each in results))


def at_point(result: R, beta: np.ndarray, log_extra: np.ndarray) -> R:
    """Return a copy that predicts and simulates from one value of the parameters."""
    point = copy.copy(result)
    point.beta, point.log_extra = beta, log_extra
    return point


def check_levels(level: Levels) -> list[float]:
    """Return one level or several, the widest first."""
    each: Any = level if pd.api.types.is_list_like(level) else [level]
    # Among several, a narrow level is meant, and is not an alpha given by mistake.
    narrow = [x for x in each if len(each) > 1 and isinstance(x, float) and 0 < x < 0.2]
    return sorted({x if x in narrow else check_level(x) for x in each}, reverse=True)


def check_count(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise RegcompareError(f"{name}={value!r} must be a whole number from {low} to {high:,}.")
    return int(value)


def as_list(names: Any) -> list[Any]:
    """Return one name or several as a list."""
    found = list(names) if pd.api.types.is_list_like(names) else [names]
    if not found:
        raise RegcompareError("There is nothing to draw: name at least one column or term.")
    return found


def parameters(result: Result, terms: Any, *, extras: bool = True) -> list[str]:
    """Return the coefficients, and the `extras` such as sigma, that some names pick."""
    names = result.design.names + result.likelihood.extra_names * extras
    picked = names if terms is None else []
    for term in [] if terms is None else map(str, as_list(terms)):
        found = [term] if term in names else [names[j] for j in result.design.find(term)]
        if not found:
            raise RegcompareError(f"{term!r} is not among {listing(names, 12)}.")
        picked += found
    return list(dict.fromkeys(picked))

"""Match coefficients across models, whatever their spelling, and notice when meanings differ."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

from regcompare.design import Design
from regcompare.errors import RegcompareError, listing
from regcompare.results.effects import Effect, effect_variables
from regcompare.results.variables import variable_named
from regcompare.solve import Likelihood

Terms = str | Sequence[str] | None


def first_names(designs: Mapping[str, Design]) -> dict[str, str]:
    """Return each distinct column's key with its name as first written."""
    names: dict[str, str] = {}
    for design in designs.values():
        for column in design.columns:
            names.setdefault(column.key, column.name)
    return names


def select(terms: Terms, likelihoods: Mapping[str, Likelihood]) -> dict[str, str]:
    """Return the key and name of everything that `terms` picks, in the user's order.

    A parameter such as sigma is its own key. Without `terms`, all coefficients are picked.
    """
    designs = {name: each.design for name, each in likelihoods.items()}
    names = first_names(designs)
    if terms is None:
        return names
    extras = [name for each in likelihoods.values() for name in each.extra_names]
    picked: dict[str, str] = {}
    for term in [terms] if isinstance(terms, str) else terms:
        found = [(d, d.find(str(term))) for d in designs.values()]
        # A name that is a column somewhere is not also a variable elsewhere: x is not log(x).
        exact = [(d, js) for d, js in found if len(js) == 1 and d.names[js[0]] == term]
        keys = [d.columns[j].key for d, js in exact or found for j in js]
        if not keys and term not in extras:
            known = list(dict.fromkeys([*names.values(), *extras]))
            close = difflib.get_close_matches(str(term), known, n=1)
            hint = f"Did you mean {close[0]!r}? " if close else ""
            raise RegcompareError(
                f"No model has the term {term!r}. {hint}They have {listing(known, 12)}."
            )
        picked |= {key: names[key] for key in keys} if keys else {term: term}
    if not picked:
        raise RegcompareError("terms= is empty. Name a term, or leave it out for all of them.")
    return picked


def select_effects(
    terms: Terms, likelihoods: Mapping[str, Likelihood], step: float, scale: str
) -> tuple[dict[str, str], dict[str, list[Effect]]]:
    """Return the key and name of each averaged effect that `terms` picks, and each model's."""
    designs = [each.design for each in likelihoods.values()]
    if terms is None:
        terms = [name for design in designs for name in effect_variables(design)]
    names: dict[str, str] = {}
    effects: dict[str, dict[str, Effect]] = {model: {} for model in likelihoods}
    for term in [terms] if isinstance(terms, str) else dict.fromkeys(terms):
        home = next((d for d in designs if term in d.variables or d.find(str(term))), designs[-1])
        variable = variable_named(home, term)
        one_level = term != variable and term.endswith("]")
        for model, likelihood in likelihoods.items():
            if variable in effect_variables(likelihood.design):
                effect = effects[model][variable] = Effect(likelihood, variable, step, scale)
                for key, name in zip(effect.keys, effect.terms, strict=True):
                    if name == term or not one_level:
                        names.setdefault(key, name)
    if not names:
        raise RegcompareError(f"{terms!r} has no averaged effect. Name a variable of the data.")
    return names, {model: list(own.values()) for model, own in effects.items()}


def differing_meanings(designs: Mapping[str, Design]) -> dict[str, str]:
    """Return a note for each column, by key, that means one thing here and another there."""
    first: dict[str, tuple[str, dict[str, Any]]] = {}
    notes: dict[str, str] = {}
    for model, design in designs.items():
        reads = [design.variables_of(term) for term in design.terms]
        for term, own in zip(design.terms, reads, strict=True):
            if not own:
                continue
            factors = [design.sample.factors[key] for key in term.factors]
            beside = [t for t, r in zip(design.terms, reads, strict=True) if own <= r and t != term]
            meaning: dict[str, Any] = {
                "reference": sorted(str(f.levels[f.reference]) for f in factors if f.levels),
                "beside": {design.columns[t.positions[0]].key: t.name for t in beside},
            }
            note = None
            for j in term.positions:
                key = design.columns[j].key
                other, was = first.setdefault(key, (model, meaning))
                start = f"{term.name} does not mean the same in {other!r} and {model!r}"
                if was["reference"] != meaning["reference"] and "[T." in design.names[j]:
                    note = note or (
                        f"{start}: its reference level is {', '.join(was['reference'])} in one and "
                        f"{', '.join(meaning['reference'])} in the other."
                    )
                elif extra := was["beside"].keys() ^ meaning["beside"].keys():
                    partner = (was["beside"] | meaning["beside"])[min(extra)]
                    note = note or (
                        f"{start}: beside {partner}, its coefficient is not its whole effect. "
                        "To compare averaged effects, pass scale='difference'."
                    )
                if note:
                    notes.setdefault(key, note)
    return notes


def differing_links(likelihoods: Mapping[str, Likelihood]) -> str | None:
    """Return a note if the models' coefficients are on different scales."""
    (first, link), *others = ((name, x.family.link.name) for name, x in likelihoods.items())
    for name, other in others:
        if other != link:
            return (
                f"{first!r} has the {link} link and {name!r} has {other}, so their coefficients "
                "are on different scales. To compare averaged effects, pass scale='difference'."
            )
    return None


def adjusted_for(design: Design, keys: Sequence[str]) -> list[str]:
    """Return the model's terms other than the intercept and those with a column among `keys`."""
    return [
        term.name
        for term in design.terms
        if term.factors and not any(design.columns[j].key in keys for j in term.positions)
    ]

"""The note under a comparison's forest plot or table, made from what was really fitted."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from regcompare.comparison.display import count, has_events
from regcompare.comparison.terms import Terms, adjusted_for, select
from regcompare.labels import Labels, label, model_label
from regcompare.results.standardize import scales_outcome
from regcompare.solve import Likelihood
from regcompare.wording import first_sentence, in_words

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison

_MOST_LISTED = 15
_STANDARDIZED = {
    "basic": "Estimates are per SD of each column",
    "2sd": "Estimates are per two SDs of each input that is not binary",
    "refit": "Estimates are per SD of each numeric input",
}
_REGRESSIONS = {
    ("gaussian", "identity"): "Linear",
    ("binomial", "logit"): "Logistic",
    ("binomial", "probit"): "Probit",
    ("binomial", "log"): "Log-binomial",
    ("poisson", "log"): "Poisson",
    ("negative_binomial", "log"): "Negative binomial",
    ("student_t", "identity"): "Student-t",
}


def caption(
    sides: list[Comparison],
    terms: Terms,
    labels: Labels | None,
    standardize: str | None,
    scale: Any,
    ratio: bool,
    step: float = 1,
) -> str:
    """Say what was fitted, on how many rows, adjusted for what, and with which cautions."""
    parts = [[fitted(cmp, labels), adjustments(cmp, terms, labels)] for cmp in sides]
    sentences = []
    for texts in zip(*parts, strict=True):
        differ = len(set(texts)) > 1
        sentences += [f"Left: {texts[0]} Right: {texts[1]}" if differ else texts[0]]
    if standardize:
        outcome = all(scales_outcome(r, standardize) for cmp in sides for _, r in cmp.results())
        sentences.append(_STANDARDIZED[standardize] + ", in SDs of the outcome" * outcome + ".")
    if scale:
        per = "per unit or against the reference" if step == 1 else f"for a step of {step}"
        sentences.append(f"Effects are averaged over the sample, {per}.")
    if any(each.kind == "posterior" for cmp in sides for each in cmp.posteriors.values()):
        how = ", taken on the log scale for ratios" if ratio else ""
        sentences.append(f"Bayesian estimates are posterior means{how}.")
    cautions = [
        _caution(text, cmp, labels)
        for cmp in sides
        for text in cmp.notes(terms)
        if not (scale and "scale=" in text)
    ]
    return " ".join(filter(None, [*sentences, *dict.fromkeys(cautions)]))


def _caution(note: str, cmp: Comparison, labels: Labels | None) -> str:
    """Cut a note down to its fact, in the reader's words."""
    fact = first_sentence(note, cmp.models).replace(" (NaN)", "")
    for name in {name for design in cmp.designs.values() for name in design.names}:
        fact = fact.replace(repr(name), label(name, labels))
    return fact


def regression_name(likelihood: Likelihood) -> str:
    """Name a model's kind, such as "Logistic regression"."""
    family, link = likelihood.family.name, likelihood.family.link.name
    other = f"{family.replace('_', ' ').capitalize()} ({link} link)"
    return f"{_REGRESSIONS.get((family, link), other)} regression"


def outcomes(cmp: Comparison, labels: Labels | None) -> list[str]:
    """Name the models' outcomes, each once."""
    return list(dict.fromkeys(label(d.outcome[0].name, labels) for d in cmp.designs.values()))


def fitted(cmp: Comparison, labels: Labels | None) -> str:
    """Describe the models and their samples, naming models only where they differ."""
    kinds: dict[str, list[str]] = {}
    sizes: dict[str, list[str]] = {}
    for model, likelihood in cmp.likelihoods.items():
        kind = (
            f"{regression_name(likelihood)} of {label(likelihood.design.outcome[0].name, labels)}"
        )
        errors = cmp.fits[model].cov_type if model in cmp.fits else "nonrobust"
        if errors != "nonrobust":
            kind += f" with {errors}{'-' if errors == 'cluster' else ' '}robust errors"
        size = f"n = {likelihood.outcome.nobs:,}"
        if has_events(likelihood):
            events, trials = count(likelihood)[:, 0]
            size += f" with {events:,.0f} events"
            size += f" in {trials:,.0f} trials" if trials != likelihood.outcome.nobs else ""
        for seen, text in ((kinds, kind), (sizes, size)):
            seen.setdefault(text, []).append(model_label(model, labels))
    phrases = [
        text if len(seen) == 1 else f"{text} ({', '.join(models)})"
        for seen in (kinds, sizes)
        for text, models in seen.items()
    ]
    return "; ".join(phrases) + "."


def adjustments(cmp: Comparison, terms: Terms, labels: Labels | None) -> str:
    """List the terms of each model that the figure does not show."""
    keys = list(select(terms, cmp.likelihoods))
    sentences: list[str] = []
    before: tuple[str, list[str]] = "", []
    for model, design in cmp.designs.items():
        own = [column.key for column in design.columns] + cmp.likelihoods[model].extra_names
        if set(own).isdisjoint(keys):
            continue  # it has no estimate to be adjusted
        others = [label(name, labels) for name in adjusted_for(design, keys)]
        shown = sum(bool(term.factors) for term in design.terms) - len(others)
        name = model_label(model, labels)
        added = [text for text in others if text not in before[1]]
        if len(before[1]) > 1 and added and len(others) == len(before[1]) + len(added):
            text = f"as “{before[0]}”, plus {listed(added)}"
        elif others:
            text = f"{'also ' * (shown > 1)}adjusted for {listed(others)}"
        else:
            text = "unadjusted" if shown == 1 and terms is not None else ""
        if text:
            lone = len(cmp.models) == 1
            sentences.append(f"{text[0].upper()}{text[1:]}." if lone else f"{name}: {text}.")
        before = name, others
    return " ".join(sentences)


def listed(names: list[str]) -> str:
    """Join names as in a sentence, counting those past the first few."""
    if len(names) > _MOST_LISTED:
        names = [*names[: _MOST_LISTED - 1], f"{len(names) - _MOST_LISTED + 1:,} more terms"]
    return in_words(names)

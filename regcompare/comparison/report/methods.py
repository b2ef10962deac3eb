"""A methods paragraph. Every statement in it is read from the results, never from the options."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regcompare.bayes import Posterior
from regcompare.comparison.caption import adjustments, listed, regression_name
from regcompare.comparison.terms import Terms
from regcompare.design.plan import ZERO_WEIGHT
from regcompare.frequentist import Fit
from regcompare.labels import Labels, label, model_label
from regcompare.results import Result
from regcompare.wording import percents

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison

_OPTIONS = {
    "weights": "observations were weighted by {}",
    "freq_weights": "each row counted as often as {} says",
    "sampling_weights": "observations had the sampling weights {}",
    "offset": "the offset was {}",
    "exposure": "the log of {} was an offset",
}


def methods(
    cmp: Comparison,
    terms: Terms,
    labels: Labels | None,
    level: float,
    measure: str,
    diagnostics: Mapping[str, pd.DataFrame],
) -> str:
    """Describe the models, their rows and each kind of inference that was run."""

    def say(clauses: Mapping[str, str]) -> str:
        """Make a sentence of each distinct clause, naming its models unless it holds for all."""
        groups: dict[str, list[str]] = {}
        for model, clause in clauses.items():
            groups.setdefault(clause, []).append(f"“{model_label(model, labels)}”")
        return " ".join(
            f"{clause[0].upper()}{clause[1:]}."
            if len(names) == len(cmp.models)
            else f"For {listed(names)}, {clause}."
            for clause, names in groups.items()
            if clause
        )

    results, percent = dict(cmp.results()), percents(level)
    formulas = [f"“{model_label(m, labels)}” ({r.formula})" for m, r in results.items()]
    unconverged = [model for model, each in cmp.posteriors.items() if not each.converged]
    sentences = [
        say({model: _model(result, labels) for model, result in results.items()}),
        f"The measure of association was the {measure}.",
        f"The model{' was' if len(formulas) == 1 else 's were'} {'; '.join(formulas)}."
        if terms is None or len(formulas) == 1
        else adjustments(cmp, terms, labels),
        say(_verdicts(cmp, labels)),
        say({model: _rows(result) for model, result in results.items()}),
        say({model: _options(result, labels) for model, result in results.items()}),
        say({model: _fit(fit, percent) for model, fit in cmp.fits.items()}),
        say({model: _priors(each, labels) for model, each in cmp.posteriors.items()}),
        say({model: _draws(each, percent) for model, each in cmp.posteriors.items()}),
        say(dict.fromkeys(unconverged, "the sampler did not converge")),
    ]
    if diagnostics:
        worst = pd.concat(diagnostics.values())
        sentences.append(
            f"The largest R-hat was {worst['r_hat'].max(skipna=False):.3f}, and the smallest bulk "
            f"and tail effective sample sizes were {worst['ess_bulk'].min(skipna=False):,.0f} and "
            f"{worst['ess_tail'].min(skipna=False):,.0f}."
        )
    return " ".join(filter(None, sentences))


def _model(result: Result, labels: Labels | None) -> str:
    kind, design = regression_name(result.likelihood), result.design
    if not kind.startswith(("Poisson", "Student", "Gaussian")):
        kind = kind.lower()
    event = "" if design.event is None else f", counting {design.event} as the event"
    return f"we used {kind} to model {label(design.outcome[0].name, labels)}{event}"


def _verdicts(cmp: Comparison, labels: Labels | None) -> dict[str, str]:
    if cmp.dag is None:
        return {}
    verdicts = {}
    for r in cmp.adjustment().to_dict("records"):
        valid, exposure = "valid" if r["valid"] else "invalid", label(r["exposure"], labels)
        clause = f"the causal diagram makes the adjustment {valid} for the effect of {exposure}"
        verdicts[r["model"]] = clause
    return verdicts


def _rows(result: Result) -> str:
    sample = result.design.sample
    used = f"the analysis used {result.nobs:,} observations"
    if result.nobs != sample.size:
        used += f" in {sample.size:,} rows"
    if not sample.dropped:
        return f"{used}, and none was left out"
    reasons = dict.fromkeys(
        "zero weight" if name == ZERO_WEIGHT else "missing values" for name in sample.missing
    )
    lost = f"{sample.dropped:,} of {sample.size + sample.dropped:,} rows"
    return f"{used}, after leaving out {lost} for {' or '.join(reasons)}"


def _options(result: Result, labels: Labels | None) -> str:
    design = result.design
    clauses = [
        _OPTIONS[option].format(label(name, labels))
        for option, name in design.sample.options.items()
        if option in _OPTIONS
    ]
    if design.dispersion is not None:
        clauses.append(f"the log of sigma was modelled as {design.dispersion.formula.text}")
    return listed(clauses) if clauses else ""


def _fit(fit: Fit, percent: str) -> str:
    how = "maximum likelihood"
    if fit.likelihood.is_linear:
        weighted = fit.design.sample.options.keys() & {"weights", "sampling_weights"}
        how = f"{'weighted' if weighted else 'ordinary'} least squares"
    elif np.isnan(fit.llf):
        how = "maximum pseudo-likelihood"
    errors = {
        "nonrobust": "model-based standard errors",
        "cluster": f"cluster-robust standard errors ({fit.covariance.clusters or 0:,} clusters)",
    }.get(fit.cov_type, f"robust ({fit.cov_type}) standard errors")
    reference = "normal" if np.isinf(fit.df_test) else "t"
    return (
        f"frequentist estimates were found by {how}, with {errors} and {percent} Wald confidence "
        f"intervals from the {reference} distribution"
    )


def _priors(posterior: Posterior, labels: Labels | None) -> str:
    pairs = zip(posterior.priors.items(), posterior.joint_prior.given, strict=True)
    named: dict[str, list[str]] = {}
    for (name, prior), given in pairs:
        if given:
            named.setdefault(str(prior), []).append(label(name, labels))
    chosen = [f"{prior} for {listed(names)}" for prior, names in named.items()]
    if not posterior.joint_prior.given.all():
        chosen.append("weak defaults scaled to the data" + " for the rest" * bool(chosen))
    return f"the priors were {'; '.join(chosen)}"


def _draws(posterior: Posterior, percent: str) -> str:
    draws = f"{len(posterior.beta):,} draws"
    source = {
        "posterior": f"{draws} from {len(posterior.log_chains)} independent Markov chains (emcee)",
        "laplace": f"{draws} from a normal approximation at the posterior mode",
        "prior": f"{draws} from the prior alone, without the data",
    }[posterior.kind]
    summary = f"means and {percent} equal-tailed credible intervals"
    return f"Bayesian estimates are the {summary} of {source}"

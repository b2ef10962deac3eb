"""Fit a set of models on one sample, by one or both methods."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from regcompare import bayes, frequentist
from regcompare.bayes import Posterior, settle_seed
from regcompare.bayes.joint import Priors, check_keys
from regcompare.comparison.adjustment import adjustment_table
from regcompare.comparison.comparison import Comparison
from regcompare.comparison.nesting import CodedDifferently
from regcompare.comparison.terms import differing_meanings
from regcompare.errors import RegcompareError, about, check_choice, warn
from regcompare.frequentist import Fit
from regcompare.model import Model, Options, build_models
from regcompare.results import Result

if TYPE_CHECKING:
    from regcompare.dag import DAG


def nested(base: str, steps: Mapping[str, str | Sequence[str]] | Sequence[str]) -> dict[str, str]:
    """Build a ladder of formulas, each adding terms to the one before.

    Parameters
    ----------
    base : str
        The first formula, which is named ``"Crude"``.
    steps : mapping or list
        The name of each further model and the terms that it adds, as text or a list. A plain
        list of steps names them itself.

    Examples
    --------
    >>> nested("y ~ x", {"+ age": "age", "+ ses": "income + educ"})
    {'Crude': 'y ~ x', '+ age': 'y ~ x + age', '+ ses': 'y ~ x + age + income + educ'}
    """
    if isinstance(steps, str):
        steps = [steps]
    if not isinstance(steps, Mapping):
        steps = {f"+ {terms}": terms for terms in steps}
    if "Crude" in steps:
        raise RegcompareError("'Crude' names the first model. Give the step another name.")
    formulas = {"Crude": base}
    for name, terms in steps.items():
        if isinstance(terms, list | tuple) and all(isinstance(term, str) for term in terms):
            terms = " + ".join(terms)
        if not isinstance(terms, str) or "~" in terms or not terms.strip():
            raise RegcompareError(
                f"The step {name!r} must be only the terms to add, such as 'age + sex'."
            )
        formulas[name] = base = f"{base} + {terms.strip().removeprefix('+').strip()}"
    return formulas


def compare(
    models: Mapping[str, Any] | Sequence[Any],
    data: Any = None,
    *,
    method: str | None = None,
    family: Any = None,
    link: Any = None,
    priors: Priors | None = None,
    cov_type: str | None = None,
    draws: int = 4000,
    seed: int | None = None,
    rows: str = "common",
    dag: DAG | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Fit several models on the same rows, so that their coefficients can be compared.

    Parameters
    ----------
    models : mapping or list
        Names and formulas, as from `nested`; they need not nest. Models and finished results,
        ours or statsmodels', work too. A list is named "Model 1", "Model 2" and so on.
    data : DataFrame
        The data for the formulas.
    method : {"frequentist", "bayesian", "both"}, optional
        Left out, it is both, or frequentist where the errors are robust.
    family, link, **options
        As in `glm`. The family is gaussian unless given.
    cov_type : str, optional
        As in `Model.fit`.
    priors, draws, seed
        As in `Model.sample`. One mapping of priors serves all models, and each key must match in
        at least one.
    rows : {"common", "each"}, default "common"
        With "each", every model keeps all its own complete rows. A coefficient can then move just
        because the sample did, so whatever needs one sample refuses.
    dag : DAG, optional
        A causal diagram. Each model is marked as a valid adjustment, or with why it is not.

    Examples
    --------
    >>> import regcompare as rc
    >>> models = rc.nested("sat ~ expend", {"Adjusted": "log(frac)"})
    >>> cmp = rc.compare(models, rc.datasets.load("sat"), method="frequentist")
    >>> cmp.tidy("expend")[["model", "estimate"]].round(3)
          model  estimate
    0     Crude   -20.892
    1  Adjusted    11.130
    """
    check_choice("rows", rows, ("common", "each"))
    check_choice("method", method, (None, "frequentist", "bayesian", "both"))
    entries = _named(models)
    formulas = {name: entry for name, entry in entries.items() if isinstance(entry, str)}
    if formulas:
        if data is None:
            raise RegcompareError("Formulas need data: compare(models, data).")
        texts = list(formulas.values())
        groups = [texts] if rows == "common" else [[text] for text in texts]
        chosen = "gaussian" if family is None else family
        built = [m for group in groups for m in build_models(group, data, chosen, link, options)]
        entries.update(zip(formulas, built, strict=True))
    elif unused := [*options, *(["family"] if family or link else [])]:
        if unused[0] not in ("family", *Options.__annotations__):
            raise TypeError(f"unexpected keyword argument {unused[0]!r}")
        raise RegcompareError(f"{unused[0]}= applies to formulas, and these models are built.")

    if dag is not None:  # refuse a diagram that does not fit before any long run
        adjustment_table({name: entry.likelihood.design for name, entry in entries.items()}, dag)

    results = {name: entry for name, entry in entries.items() if isinstance(entry, Result)}
    open_models = {name: entry for name, entry in entries.items() if isinstance(entry, Model)}
    if results and method is not None:  # the other method is run on the same design
        open_models |= {name: Model(result.likelihood) for name, result in results.items()}
    method = _settle_method(method, list(open_models.values()), cov_type, priors, bool(results))
    fits = {name: result for name, result in results.items() if isinstance(result, Fit)}
    posteriors = {name: result for name, result in results.items() if isinstance(result, Posterior)}

    if method != "bayesian":
        wanted = {n: m for n, m in open_models.items() if n not in fits or cov_type is not None}
        fits |= _run_each(wanted, lambda model: model.fit(cov_type=cov_type))
    if method != "frequentist":
        wanted = {name: model for name, model in open_models.items() if name not in posteriors}
        check_keys(priors, [model.likelihood for model in wanted.values()])
        seed = settle_seed(seed)

        def posterior(model: Model) -> Posterior:
            exact = model.likelihood.design.sample.in_memory or model.likelihood.is_linear
            return (bayes.sample if exact else bayes.laplace)(model.likelihood, priors, draws, seed)

        posteriors |= _run_each(wanted, posterior)

    comparison = Comparison(list(entries), fits, posteriors, dag)
    if rows == "common":
        with suppress(CodedDifferently):  # the warning below says what that does to a coefficient
            comparison.check_one_sample()
    for note in dict.fromkeys(differing_meanings(comparison.designs).values()):
        warn(note)
    return comparison


def _named(models: Any) -> dict[str, Any]:
    if isinstance(models, str | Model | Result) or frequentist.is_statsmodels(models):
        models = [models]
    if not isinstance(models, Mapping | list | tuple) or not models:
        raise RegcompareError(
            "The models come first, as a mapping such as {'Crude': 'y ~ x', 'Adjusted': "
            "'y ~ x + z'} or a list, with at least one model."
        )
    if not isinstance(models, Mapping):
        models = {f"Model {i}": entry for i, entry in enumerate(models, 1)}
    entries = {str(name): entry for name, entry in models.items()}
    for name, entry in entries.items():
        if frequentist.is_statsmodels(entry):
            with about(f"Model {name!r}"):
                entries[name] = frequentist.from_statsmodels(entry)
        elif not isinstance(entry, str | Model | Result):
            raise RegcompareError(
                f"The model {name!r} must be a formula, a model or a result, not "
                f"{type(entry).__name__}."
            )
    return entries


def _settle_method(
    method: str | None, models: list[Model], cov_type: str | None, priors: Any, finished: bool
) -> str:
    robust = cov_type not in (None, "nonrobust")
    if finished and method is None and (cov_type or priors) and not models:
        raise RegcompareError(
            "These results are finished, so cov_type= and priors= would be ignored. Pass method= "
            "too, to run their models again."
        )
    if method is None:
        robust = robust or any(frequentist.needs_robust(model.likelihood) for model in models)
        method = "frequentist" if robust and not priors else "both"
    if method == "frequentist" and priors:
        raise RegcompareError("priors= would be ignored with method='frequentist'. Use 'both'.")
    if method == "bayesian" and robust:
        raise RegcompareError("cov_type= would be ignored with method='bayesian'. Use 'both'.")
    if method != "frequentist":
        for model in models:
            model.check_bayesian()
    return method


def _run_each(models: Mapping[str, Model], run: Callable[[Model], Any]) -> dict[str, Any]:
    """Run every model, putting its name on its errors and warnings."""

    def job(name: str) -> Any:
        with about(f"Model {name!r}"):
            return run(models[name])

    if not models:
        return {}
    sample = next(iter(models.values())).likelihood.design.sample
    return dict(zip(models, sample.each([partial(job, name) for name in models]), strict=True))

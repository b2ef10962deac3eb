"""Densities against SciPy, derivatives against differences, and the outcomes that are refused."""

import numpy as np
import pytest
import statsmodels.api as sm
from simulated import assert_same, simulated

import regcompare as rc
from regcompare.families import FAMILIES, make_family

PAIRS = [(name, link) for name, kind in FAMILIES.items() for link in kind.links]


def setting(name, link):
    family = make_family(name, link)
    mu, w = np.array([0.2, 0.5, 0.7, 0.9]), np.array([1.0, 2, 4, 5])
    y = {"binomial": [0, 0.5, 0.25, 1]}.get(name, [0.0, 1, 3, 800] if family.discrete else mu[::-1])
    extra = [np.array([0.4]), np.array([1.2])][: len(family.extra)]
    return family, np.array(y), w, family.link(mu), extra


@pytest.mark.parametrize(("name", "link"), PAIRS)
def test_the_log_density_is_scipys(name, link):
    family, y, w, eta, extra = setting(name, link)
    frozen = family.distribution(family.link.inverse(eta), w, extra)
    if name == "binomial":
        expected = frozen.logpmf(y * w)
    else:
        expected = w * frozen.logpmf(y) if family.discrete else frozen.logpdf(y)
    np.testing.assert_allclose(family.log_density(y, w, eta, extra), expected, rtol=1e-10)


@pytest.mark.parametrize(("name", "link"), PAIRS)
def test_derivatives_match_central_differences(name, link):
    family, y, w, eta, extra = setting(name, link)
    h, exact = 1e-6, family.terms(y, w, eta, extra, curvature=True)
    up, down = (family.terms(y, w, eta + step, extra) for step in (h, -h))
    close = {"rtol": 1e-5, "atol": 1e-7}
    np.testing.assert_allclose(exact.score, (up.value - down.value) / (2 * h), **close)
    np.testing.assert_allclose(exact.curvature, (down.score - up.score) / (2 * h), **close)
    for i, score in enumerate(exact.extra_scores):
        moved = [[x + step * (i == j) for j, x in enumerate(extra)] for step in (h, -h)]
        up, down = (family.terms(y, w, eta, each).value for each in moved)
        np.testing.assert_allclose(score, (up - down) / (2 * h), **close)


@pytest.mark.parametrize(
    ("labels", "event"),
    [((False, True), "True"), (("no", "yes"), "yes"), (("No", "Yes"), "Yes"), (("N", "Y"), "Y")],
)
def test_true_and_yes_are_the_event(labels, event):
    data = simulated()
    expected = rc.glm("event ~ x", data, "binomial").fit()
    data["e"] = data.event.map(dict(enumerate(labels)))
    backwards = data.assign(e=data.e.astype("category").cat.reorder_categories(labels[::-1]))
    for frame in (data, backwards):
        found = rc.glm("e ~ x", frame, "binomial").fit()
        assert_same(found, expected)
        assert f"e = {event}" in repr(found)
    assert_same(rc.glm("I(event > 0) ~ x", data, "binomial").fit(), expected)


@pytest.mark.parametrize(
    ("outcome", "family", "options", "message"),
    [
        ("g", "binomial", {}, 'I\\(g == "c"\\)'),
        ("I(event + 1)", "binomial", {}, "== 2"),
        ("I(event / 2)", "binomial", {}, "trials is unknown"),
        ("event", "binomial", {"weights": "cost"}, "sampling_weights"),
        ("I(k > 0)", "binomial", {}, "always the event"),
        ("n + y", "binomial", {}, "whole and not negative"),
        ("I(n - 1)", "poisson", {}, "cannot be negative"),
        ("cost", "poisson", {}, "has fractions"),
        ("cost", "negative_binomial", {}, "has fractions"),
        ("n", "gamma", {}, "must be positive"),
        ("n", "poisson", {"exposure": "event"}, "must be positive"),
        ("y", "gaussian", {"exposure": "k"}, "log link"),
        ("n", "poisson", {"dispersion": "~ g"}, "needs gaussian"),
        ("n", "poisson", {"link": "logit"}, "link='logit' is not one of"),
        ("n", "Poisson", {}, "'poisson'"),
        ("n", sm.families.Tweedie(), {}, "not Tweedie"),
        ("n", sm.families.NegativeBinomial(alpha=2), {}, "estimated"),
    ],
)
def test_an_impossible_outcome_is_refused(outcome, family, options, message):
    with pytest.raises(rc.RegcompareError, match=message):
        rc.glm(f"{outcome} ~ x", simulated(), family, **options).fit()


def test_fractional_and_binary_poisson_outcomes_take_robust_errors_and_no_posterior():
    data = simulated()
    fractional, binary = (rc.glm(f"{y} ~ x", data, "poisson") for y in ("cost", "event"))
    for fit, y in ((fractional.fit(cov_type="HC0"), data.cost), (binary.fit(), data.event)):
        peer = sm.GLM(y, sm.add_constant(data.x), sm.families.Poisson())
        assert_same(fit, peer.fit(cov_type="HC0", tol=1e-14), rtol=1e-7)
    for model in (fractional, binary, rc.ols("y ~ x", data, cluster="k")):
        with pytest.raises(rc.RegcompareError, match="fractions|wrong width"):
            model.sample()


@pytest.mark.filterwarnings("ignore:The .* link function does not respect the domain")
@pytest.mark.parametrize(
    ("outcome", "family"),
    [
        ("cost", lambda: sm.families.Gamma()),
        ("event", lambda: sm.families.Binomial(sm.families.links.Cauchy())),
        ("n", lambda: sm.families.Poisson(sm.families.links.Sqrt())),
    ],
)
@pytest.mark.filterwarnings("ignore:The counts are overdispersed")
def test_a_statsmodels_family_keeps_its_link(outcome, family):
    data = simulated()
    peer = sm.formula.glm(f"{outcome} ~ g", data, family=family()).fit(tol=1e-14)
    assert_same(rc.glm(f"{outcome} ~ g", data, family()).fit(), peer, rtol=1e-6)

"""Priors by key, and defaults that do not pull against ordinary data."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import regcompare as rc
from regcompare.bayes.in_force import prior_lines, priors_in_force
from regcompare.bayes.joint import joint_prior

pytestmark = [
    pytest.mark.filterwarnings("ignore:The normal approximation is poor.*'nu'"),
    pytest.mark.filterwarnings("ignore:The counts are overdispersed"),  # a term is left out
]

OUTCOMES = {
    "gaussian": lambda random, eta: 1000 + random.normal(eta),
    "student_t": lambda random, eta: 1000 + eta + random.standard_t(4, len(eta)),
    "binomial": lambda random, eta: random.binomial(1, special.expit(eta)),
    "poisson": lambda random, eta: random.poisson(1000 * np.exp(eta)),
    "negative_binomial": lambda random, eta: random.poisson(random.gamma(3, 333 * np.exp(eta))),
    "gamma": lambda random, eta: random.gamma(150, 1000 * np.exp(eta) / 150),
}


def ordinary(family):
    random = np.random.default_rng(4)
    x, year = random.normal(size=200), random.integers(1990, 2020, 200)
    group = random.choice(list("abc"), 200)
    eta = 0.5 * x + (year - 2005) / 30 * (group == "b") + 0.4 * (group == "c")
    return pd.DataFrame({"y": OUTCOMES[family](random, eta), "x": x, "year": year, "group": group})


def largest_pull(model):
    fit, mode = model.fit(), model.laplace(draws=100, seed=1)
    assert not [note for note in mode.notes() if "modes" in note]
    return ((mode.params - fit.params) / fit.bse).abs().max()


@pytest.mark.parametrize("family", OUTCOMES)
@pytest.mark.parametrize(
    "terms",
    [
        "x + group",
        "I(x * 1e9) + I(year * 1e-9)",
        "0 + group + x",
        "x + year * group",
        "x + year + I(year**2)",
    ],
)
def test_default_priors_leave_the_mode_at_the_fit(family, terms):
    assert largest_pull(rc.glm(f"y ~ {terms}", ordinary(family), family)) < 0.25


@pytest.mark.parametrize("family", ["gaussian", "student_t", "gamma"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_default_priors_follow_the_outcome_s_units(family, unit):
    data = ordinary(family)
    plain, scaled = (rc.glm("y ~ x", data.assign(y=data.y * u), family) for u in (1, unit))
    assert largest_pull(scaled) == pytest.approx(largest_pull(plain), abs=0.02)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("binomial", {"link": "probit"}),
        ("binomial", {"link": "cloglog"}),
        ("gamma", {"link": "inverse"}),
        ("gaussian", {"link": "log"}),
        ("gaussian", {"dispersion": "~ group"}),
        ("gaussian", {"weights": "year"}),
        ("poisson", {"exposure": "year"}),
    ],
)
def test_default_priors_are_weak_under_links_and_options(family, options):
    assert largest_pull(rc.glm("y ~ x + group", ordinary(family), family, **options)) < 0.25


def test_a_gamma_shape_of_150_is_not_pulled():
    model = rc.glm("y ~ x + year * group", ordinary("gamma"), "gamma")
    shape = model.laplace(seed=1).draws["shape"]
    flat = model.laplace(priors={"shape": rc.Flat()}, seed=1).draws["shape"]
    assert abs(shape.mean() - flat.mean()) < 0.25 * flat.std()


def test_one_slope_has_rstanarm_s_default(sat):
    found = priors_in_force(joint_prior(rc.ols("sat ~ expend", sat).likelihood, None))
    sd = sat["sat"].std()
    assert list(found) == ["Intercept_centered", "expend", "sigma"]
    assert found["Intercept_centered"].loc == pytest.approx(sat["sat"].mean())
    assert found["expend"].loc == 0
    assert found["expend"].scale == pytest.approx(2.5 * sd / sat["expend"].std(ddof=0))
    assert found["sigma"].rate == pytest.approx(1 / sd)


@pytest.mark.parametrize("terms", ["I(x * 1e9) + year * group", "0 + group + I(x / 1e9)"])
def test_priors_in_force_are_the_margins_of_the_prior_s_draws(terms):
    model = rc.ols(f"y ~ {terms}", ordinary("gaussian"), dispersion="~ group")
    prior = model.sample_prior(draws=20_000, seed=1)
    for name, margin in priors_in_force(prior.joint_prior).items():
        if name != "Intercept_centered":
            assert prior.draws[name].mean() == pytest.approx(margin.loc, abs=0.03 * margin.scale)
            assert prior.draws[name].std() == pytest.approx(margin.scale, rel=0.03)


def test_a_column_overrides_its_term_which_overrides_the_star():
    model = rc.ols("y ~ x + group", ordinary("gaussian"))
    priors = {"group[T.c]": rc.Normal(3, 1), "group": rc.Normal(2, 1), "*": rc.Cauchy(1, 1)}
    lines = prior_lines(joint_prior(model.likelihood, priors))
    assert [lines[name] for name in ("x", "group[T.b]", "group[T.c]")] == [
        "Cauchy(1, 1)",
        "Normal(2, 1)",
        "Normal(3, 1)",
    ]
    assert lines["sigma"].endswith("default")


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"expnd": rc.Normal(0, 1)}, "Did you mean 'expend'"),
        ({"expend": (0, 1)}, "must be one such as"),
        ({"sigma": rc.Uniform(-2, -1)}, "sigma is positive"),
        ({"Intercept": rc.Flat(), "Intercept_centered": rc.Flat()}, "not both"),
    ],
)
def test_bad_priors_are_refused(sat, priors, message):
    with pytest.raises(rc.RegcompareError, match=message):
        rc.ols("sat ~ expend", sat).sample(priors=priors)

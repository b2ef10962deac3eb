"""Every published figure of the six worked examples, through the public API.

Figures are given as text, so that each sets its own tolerance: half a unit in its last place.
Those that came from a sampler get Monte Carlo error on top (see `assert_sampled`).
"""

from decimal import Decimal

import numpy as np
import pytest
from downloads import load_downloaded

import regcompare as rc

ESTIMATE_AND_LIMITS = ["estimate", "conf_low", "conf_high"]
DRAWS = 16_000


def assert_printed(found, printed, slack=0.0):
    """Assert that the numbers round to the printed ones, give or take `slack`."""
    figures = [Decimal(figure) for figure in printed.split()]
    found = np.ravel(found).astype(float)
    assert len(found) == len(figures)
    rounding = np.array([0.5 * 10.0 ** figure.as_tuple().exponent for figure in figures])
    assert all(abs(found - np.array(figures, float)) <= rounding + slack), (found, printed)


# Standard errors of summaries of one normal draw, in SDs: sqrt(pi / 2) for the median, and
# sqrt(1 / (2 * 0.3675)) for the MAD SD, whose efficiency is 36.75%.
NOISE = {"mean": 1.0, "median": 1.253, "mad_sd": 1.166}


def assert_sampled(post, statistic, names, printed, *, exact=False):
    """Allow three Monte Carlo errors of the difference between our run and the published one.

    The published runs kept 4,000 draws. We take half of either run's draws as effective, which
    is what our sampler promises. An `exact` figure has no error of its own.
    """
    draws = post.draws[names]
    median = draws.median()
    found = {"mean": draws.mean(), "median": median}
    found["mad_sd"] = 1.4826 * (draws - median).abs().median()
    variance = 2 / len(draws) + (0 if exact else 2 / 4000)
    error = NOISE[statistic] * draws.std().to_numpy() * np.sqrt(variance)
    assert_printed(found[statistic], printed, slack=3 * error)


def test_the_tolerance_is_half_of_the_last_printed_place():
    assert_printed([1.1304, -5.004], "1.130 -5.00")
    with pytest.raises(AssertionError):
        assert_printed(1.1306, "1.130")


# SAT scores and school spending: Guber (1999)

SAT = {
    "Crude": "sat ~ expend",
    "Takers": "sat ~ expend + log(frac)",
    "Ratio": "sat ~ expend + log(frac) + ratio",
    "Salary": "sat ~ expend + log(frac) + salary",
    "Both": "sat ~ expend + log(frac) + ratio + salary",
}


def test_sat_spending_changes_sign(sat):
    cmp = rc.compare(SAT, sat, method="frequentist")
    table, glance = cmp.tidy("expend"), cmp.glance()
    assert set(glance["nobs"]) == {50}
    assert_printed(table["estimate"], "-20.892 11.130 11.665 7.102 5.118")
    assert_printed(table["std_error"][:2], "7.328 3.264")
    assert_printed(glance["aic"][:2], "570.57 471.76")
    assert_printed(glance["r2"][1], "0.886")
    assert_printed(np.sqrt(np.mean(cmp.fits["Takers"].resid ** 2)), "24.995")


def test_sat_third_and_fourth_models_do_not_nest(sat):
    tests = rc.compare(SAT, sat, method="frequentist").anova().set_index("model")
    assert tests.loc[["Ratio", "Salary", "Both"], "against"].tolist() == [
        "Takers",
        "Takers",
        "Salary",
    ]


def test_sat_t_and_profile_intervals(sat):
    fit = rc.ols(SAT["Crude"], sat).fit()
    assert_printed(fit.conf_int().loc["expend"], "-35.627 -6.158")
    assert_printed(fit.conf_int(method="profile").loc["expend"], "-35.255 -6.529")


@pytest.mark.parametrize(
    ("model", "medians", "mad_sd"),
    [("Crude", "-20.8 70.5", "7.3"), ("Takers", "11.1 26.1", "3.3")],
)
def test_sat_posteriors_under_default_priors(sat, model, medians, mad_sd):
    # Published under rstanarm's defaults. Ours differ, but both are too weak to matter here.
    post = rc.ols(SAT[model], sat).sample(draws=DRAWS, seed=1)
    assert_sampled(post, "median", ["expend", "sigma"], medians)
    assert_sampled(post, "mad_sd", ["expend"], mad_sd)


@pytest.mark.parametrize(
    ("arrows", "supported"),
    [
        ("expend -> {salary ratio} -> sat", ["Takers"]),
        ("{salary ratio} -> {expend sat}", ["Both"]),
    ],
    ids=["mediators", "confounders"],
)
def test_sat_each_diagram_supports_one_model(sat, arrows, supported):
    dag = rc.DAG(f"frac -> {{expend sat}}; expend -> sat; {arrows}")
    verdicts = rc.compare(SAT, sat, method="frequentist").adjustment(dag)
    assert verdicts.loc[verdicts["valid"], "model"].tolist() == supported


# Primate milk: Hinde and Milligan (2011)

MILK_PRIORS = {"Intercept": rc.Normal(0, 0.2), "*": rc.Normal(0, 0.5), "sigma": rc.Exponential(1)}


@pytest.fixture(scope="module")
def milk():
    milk = load_downloaded("milk")
    raw = milk[["kcal_per_g", "neocortex_perc"]].assign(mass=np.log(milk["mass"]))
    milk[["K", "N", "M"]] = (raw - raw.mean()) / raw.std()
    return milk


def test_milk_modes_and_the_mean_of_sigma(milk):
    model = rc.ols("K ~ N", milk, missing="drop")
    assert (len(milk), model.nobs) == (29, 17)
    modes = model.laplace(priors=MILK_PRIORS, seed=1).draws.mean()  # exactly the mode
    assert_printed(modes, "0.040 0.133 1.000")
    post = model.sample(priors=MILK_PRIORS, draws=DRAWS, seed=1)
    assert_sampled(post, "mean", ["sigma"], "1.111", exact=True)  # by quadrature


def test_milk_modes_by_clade(milk):
    priors = {"clade": rc.Normal(0, 0.5), "sigma": rc.Exponential(1)}
    modes = rc.ols("K ~ 0 + clade", milk).laplace(priors=priors, seed=1).draws.mean()
    assert_printed(modes, "-0.484 0.366 0.675 -0.586 0.720")


def test_milk_both_slopes_grow_when_fitted_together(milk):
    models = ["K ~ N", "K ~ M", "K ~ M + N"]
    cmp = rc.compare(models, milk, priors=MILK_PRIORS, missing="drop", seed=1)
    for results in (cmp.fits, cmp.posteriors):
        neocortex, mass, both = (result.params for result in results.values())
        assert both["N"] > neocortex["N"] > 0 > mass["M"] > both["M"]


# Plant richness after fire: Grace and Keeley (2006)


def test_keeley_standardized_coefficients():
    model = rc.ols("rich ~ cover + firesev + hetero", load_downloaded("keeley"))
    fit = model.fit()
    assert fit.nobs == 90
    assert_printed(fit.rsquared, "0.41")
    table = fit.tidy(standardize="basic").set_index("term").loc[["cover", "firesev", "hetero"]]
    assert_printed(table[ESTIMATE_AND_LIMITS], "0.33 0.14 0.51  -0.20 -0.38 -0.01  0.50 0.33 0.67")
    assert_printed(model.correlations().loc["cover", "firesev"], "-0.437")


# Penguin bills: Gorman, Williams and Fraser (2014)


@pytest.mark.parametrize(
    ("terms", "intercepts", "means"),
    [("1", "Intercept", "-0.085 1.93"), ("0 + species", "species", "0.198 0.956")],
    ids=["pooled", "by species"],
)
def test_penguins_slope_changes_sign_within_species(penguins, terms, intercepts, means):
    model = rc.ols(f"bill_depth_mm ~ {terms} + center(bill_length_mm)", penguins, missing="drop")
    priors = {intercepts: rc.Normal(17, 2), "*": rc.Normal(0, 1), "sigma": rc.Exponential(0.7)}
    post = model.sample(priors=priors, draws=DRAWS, seed=1)
    assert post.nobs == 342
    assert_sampled(post, "mean", ["center(bill_length_mm)", "sigma"], means)
    if intercepts == "species":
        names = [f"species[{name}]" for name in ("Adelie", "Chinstrap", "Gentoo")]
        assert_sampled(post, "mean", names, "19.4 17.4 14.3")


# Mammal population density: Jones et al. (2009)

DIET = "C(trophic_level, MostFrequent)"
MASS = "center(log(adult_body_mass_g))"


@pytest.fixture(scope="module")
def pantheria():
    return load_downloaded("pantheria")


def mammals(pantheria, mass=MASS, **options):
    formula = f"log(population_density_n_km2) ~ {mass} + {DIET}"
    priors = {"Intercept_centered": rc.Normal(0, 10), mass: rc.Normal(-1, 5), "*": rc.Normal(0, 5)}
    if "dispersion" not in options:
        priors["sigma"] = rc.HalfCauchy(5)
    model = rc.ols(formula, pantheria, missing="drop", **options)
    return model.sample(priors=priors, seed=1)


def test_pantheria_posterior_means(pantheria):
    post = mammals(pantheria)
    assert post.nobs == 746
    names = ["Intercept", MASS, f"{DIET}[T.herbivore]", f"{DIET}[T.carnivore]", "sigma"]
    assert set(post.draws) == set(names)  # so omnivores are the reference
    assert_sampled(post, "mean", names, "3.15 -0.82 1.30 -1.31 1.80")


def test_pantheria_mass_scaled_by_two_sds(pantheria):
    mass = "scale_2sd(log(adult_body_mass_g))"
    assert_sampled(mammals(pantheria, mass), "mean", [mass], "-5.00")


def test_pantheria_carnivores_need_their_own_sigma(pantheria):
    posts = {"One": mammals(pantheria), "Three": mammals(pantheria, dispersion="~ trophic_level")}
    one, three = (
        post.predictive_check("sd", by="trophic_level").set_index("group")["p_value"]["carnivore"]
        for post in posts.values()
    )
    assert min(one, 1 - one) < 0.025 < min(three, 1 - three)
    assert rc.compare(posts).loo().set_index("model")["elpd"].idxmax() == "Three"


# Exercise and death: NHEFS

NHEFS = rc.nested(
    "death ~ C(exercise)",
    {
        "Age, sex": "age + sex",
        "Full": "race + C(education) + smokeintensity + wt71 + income + cholesterol",
    },
)
INACTIVE = "C(exercise)[T.2]"


@pytest.mark.parametrize(
    ("family", "printed"),
    [
        ("binomial", "1.762 1.230 2.525  1.282 0.838 1.961  1.157 0.744 1.800"),
        ("poisson", "1.573 1.171 2.112  1.149 0.884 1.495  1.078 0.828 1.404"),
    ],
)
def test_nhefs_odds_and_risk_ratios(nhefs, family, printed):
    cmp = rc.compare(NHEFS, nhefs, family=family, method="frequentist", missing="drop")
    assert (len(nhefs), set(cmp.glance()["nobs"])) == (1629, {1552})
    assert_printed(cmp.tidy(INACTIVE, exponentiate=True)[ESTIMATE_AND_LIMITS], printed)


@pytest.mark.parametrize(("scale", "printed"), [("ratio", "1.0858"), ("difference", "0.01651")])
def test_nhefs_averaged_effects(nhefs, scale, printed):
    fit = rc.glm(NHEFS["Full"], nhefs, "binomial", missing="drop").fit()
    assert_printed(
        fit.effect("exercise", scale=scale).set_index("term")["estimate"][INACTIVE], printed
    )

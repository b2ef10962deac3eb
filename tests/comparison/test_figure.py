"""From a comparison to what the forest plot shows."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures import assert_tidy, read_forest, words

import regcompare as rc

SAT = {"Crude": "sat ~ expend", "Adjusted": "sat ~ expend + log(frac)"}
LIMITS = ["estimate", "conf_low", "conf_high"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def both():
    return rc.compare(SAT, rc.datasets.load("sat"), seed=1, draws=1000)


def test_the_default_figure(both):
    ax = both.plot("expend")
    lines = read_forest(ax)
    tidy = both.tidy("expend")
    assert [list(line[1:6]) for line in lines] == tidy[["model", "method", *LIMITS]].values.tolist()
    # R: confint(lm(sat ~ expend)) is -35.627 to -6.158 around -20.892.
    assert lines[0][-1] == "−20.9 (−35.6, −6.2)"
    text = words(ax.figure)
    assert "n = 50. Crude: unadjusted. Adjusted: adjusted for log(frac)." in text
    assert "95% confidence interval" in text and "95% credible interval" in text
    assert_tidy(ax.figure)


def test_odds_and_risk_ratios_beside_reference_rows_and_counts(nhefs):
    full = "race + C(education) + smokeintensity + wt71 + income + cholesterol"
    models = rc.nested("death ~ C(exercise)", {"Age, sex": "age + sex", "Full": full})
    odds, risks = (
        rc.compare(models, nhefs, family=family, method="frequentist", missing="drop")
        for family in ("binomial", "poisson")
    )
    levels = {0: "Much", 1: "Moderate", 2: "Little"}
    figure = odds.plot("exercise", beside=risks, labels={"exercise": levels}).figure
    # From R's glm, with sandwich's HC0 errors for the risk ratios.
    expected = [
        ["1.76 (1.23–2.52)", "1.28 (0.84–1.96)", "1.16 (0.74–1.80)"],
        ["1.57 (1.17–2.11)", "1.15 (0.88–1.49)", "1.08 (0.83–1.40)"],
    ]
    for ax, little, name in zip(figure.axes, expected, ["Odds", "Risk"], strict=True):
        lines = read_forest(ax)
        assert [line[:2] for line in lines] == [(m, v) for m in models for v in levels.values()]
        assert {(*line[2:4], line[-1]) for line in lines[::3]} == {
            ("reference", 1, "1 (reference)")
        }
        assert [line[-1] for line in lines[2::3]] == little
        assert [f"{line[3]:.2f}" for line in lines[2::3]] == [text[:4] for text in little]
        assert (ax.get_xscale(), ax.get_xlabel()) == ("log", f"{name} ratio (log scale)")
        assert {"0.5", "1", "2"} <= {text.get_text() for text in ax.get_xticklabels()}
    deaths = nhefs.dropna(subset=["income", "cholesterol"]).groupby("exercise")["death"]
    assert counts(figure.axes[0]) == {
        levels[level]: f"{group.sum()}/{len(group)}" for level, group in deaths
    }
    assert "Full: as “Age, sex”, plus" in words(figure)
    assert_tidy(figure)


def counts(ax):
    labels = {text.get_position()[1]: text.get_text() for text in ax.get_yticklabels()}
    right = [t for t in ax.texts if t.get_ha() == "right" and t.get_fontweight() != "bold"]
    return {labels[text.get_position()[1]]: text.get_text() for text in right}


@pytest.mark.parametrize(
    ("outcome", "options", "expected"),
    [
        ("yes + no", {}, ["3/10", "9/14"]),
        ("I(yes / (yes + no))", {"weights": "trials"}, ["3/10", "9/14"]),
        ("one", {"freq_weights": "trials"}, ["4/10", "6/14"]),
        ("one", {"sampling_weights": "trials"}, ["1/2", "1/2"]),
    ],
)
def test_counts_follow_trials_and_frequencies_only(outcome, options, expected):
    data = pd.DataFrame({"g": list("aabb"), "yes": [1, 2, 4, 5], "no": [3, 4, 2, 3]})
    data = data.assign(trials=data["yes"] + data["no"], one=[1, 0, 1, 0])
    fit = rc.glm(f"{outcome} ~ g", data, "binomial", **options).fit()
    assert counts(rc.plots.forest(fit)) == dict(zip("ab", expected, strict=True))


def test_a_middle_reference_and_a_model_without_the_term(penguins):
    factor = "C(species, Treatment('Chinstrap'))"
    models = {"Without": "body_mass_g ~ year", "With": f"body_mass_g ~ {factor}"}
    cmp = rc.compare(models, penguins, method="frequentist", missing="drop")
    lines = read_forest(cmp.plot("species"))
    means = penguins.groupby("species")["body_mass_g"].mean()
    assert [(line[0], line[-1]) for line in lines[:3]] == [("Without", "not in model")] * 3
    assert [line[:2] for line in lines[3:]] == [("With", name) for name in means.index]
    assert [line[3] for line in lines[3:]] == pytest.approx(list(means - means["Chinstrap"]))
    assert lines[4][-1] == "0 (reference)"
    assert "Without: adjusted" not in words(plt.gcf())
    assert "species: Gentoo vs Chinstrap" in words(cmp.plot().figure)


def test_each_model_shows_its_own_reference(penguins):
    turned = penguins.assign(sex=pd.Categorical(penguins["sex"], ["male", "female"]))
    fits = [rc.ols("body_mass_g ~ sex", d, missing="drop").fit() for d in (penguins, turned)]
    cmp = rc.compare(fits, rows="each")
    lines = read_forest(cmp.plot("sex", by="model"))
    gap = fits[0].params.iloc[1]
    assert {line[:2]: line[3] for line in lines} == pytest.approx(
        {
            ("Model 1", "female"): 0,
            ("Model 1", "male"): gap,
            ("Model 2", "female"): -gap,
            ("Model 2", "male"): 0,
        }
    )


def test_the_intercept_and_sigma_appear_only_when_named(both):
    assert "Intercept" not in words(both.plot().figure)
    intercept, sigma = both.plot(["Intercept", "sigma"]).figure.axes
    assert read_forest(intercept)[0][3] == both.fits["Crude"].params["Intercept"]
    assert read_forest(sigma)[2][3] == pytest.approx(both.fits["Adjusted"].scale ** 0.5)
    assert sigma.get_xlim()[0] > 0


def test_averaged_scales_keep_their_reference_rows(nhefs):
    cmp = rc.compare(["death ~ C(exercise)"], nhefs, family="binomial", method="frequentist")
    ratios, differences = cmp.plot("exercise", scale=["ratio", "difference"]).figure.axes
    risks = nhefs.groupby("exercise")["death"].mean().to_numpy()  # the model is saturated
    assert [line[3] for line in read_forest(ratios)] == pytest.approx(risks / risks[0])
    assert [line[3] for line in read_forest(differences)] == pytest.approx(risks - risks[0])
    assert (ratios.get_xscale(), differences.get_xscale()) == ("log", "linear")
    assert differences.get_xlabel() == "Average risk difference"


def test_standardized_slopes_and_steps(both, sat):
    ax = both.plot("expend", standardize="basic")
    assert read_forest(ax)[0][3] == pytest.approx(sat["sat"].corr(sat["expend"]))
    assert "in SDs of the outcome" in words(ax.figure)
    ax = both.plot("expend", scale="difference", step=2)
    assert read_forest(ax)[0][3] == pytest.approx(2 * -20.892, abs=1e-3)
    assert "step of 2" in words(ax.figure)


def test_inner_intervals_and_densities(both):
    posterior = both.posteriors["Crude"]
    ax = rc.plots.forest(posterior, "expend", level=0.89, inner=0.5, density=True)
    drawn = {collection.get_label(): collection for collection in ax.collections}
    draws = posterior.draws["expend"]
    for name, tails in [("limits", [0.055, 0.945]), ("inner", [0.25, 0.75])]:
        (segment,) = drawn[f"_bayesian {name}"].get_segments()
        assert segment[:, 0] == pytest.approx(np.quantile(draws, tails))
    outline = drawn["_density"].get_paths()[0].vertices
    assert abs(outline[outline[:, 1].argmin(), 0] - draws.mean()) < draws.std() / 2
    assert "(89% CrI)" in words(ax.figure) and "50% intervals" in words(ax.figure)


def test_an_unconverged_posterior_is_marked_even_without_the_note(both, monkeypatch):
    monkeypatch.setattr(both.posteriors["Adjusted"], "converged", False)
    with pytest.warns(rc.ConvergenceWarning):
        ax = both.plot("expend", note=False)
    assert [line[-1].endswith("†") for line in read_forest(ax)] == [False, False, False, True]
    assert "did not converge" in words(ax.figure) and "n = 50" not in words(ax.figure)


def test_collinear_slopes_are_not_estimable(sat):
    models = {"1. Crude": "sat ~ expend", "2. Twice": "sat ~ expend + I(2 * expend)"}
    with pytest.warns(rc.RegcompareWarning):
        cmp = rc.compare(models, sat, method="frequentist")
    ax = cmp.plot("expend")
    assert read_forest(ax)[1][-1] == "not estimable"
    assert "2. Twice: Some columns are exactly collinear" in words(ax.figure)


def test_models_on_different_rows_each_give_their_n(penguins):
    models = {"All": "body_mass_g ~ year", "Sexed": "body_mass_g ~ year + sex"}
    cmp = rc.compare(models, penguins, method="frequentist", rows="each", missing="drop")
    text = words(cmp.plot("year").figure)
    assert "n = 342 (All); n = 333 (Sexed)" in text and "different rows" in text


def test_the_same_comparison_saves_the_same_bytes(both, tmp_path):
    for name in ("a.pdf", "b.pdf"):
        both.plot("expend", path=tmp_path / name, width="single")
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()
    assert plt.gcf().get_figwidth() == pytest.approx(89 / 25.4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"terms": "expnd"}, "Did you mean"),
        ({"inner": 0.99}, "below level"),
        ({"density": True, "method": "frequentist"}, "Bayesian"),
        ({"beside": "other"}, "same model names"),
        ({"exponentiate": True}, "not a ratio"),
    ],
)
def test_bad_options_are_refused(both, options, message):
    with pytest.raises(rc.RegcompareError, match=message):
        both.plot(**options)


def test_a_misspelt_option_and_an_unfitted_model(both, sat):
    with pytest.raises(TypeError, match="colour"):
        both.plot(colour="red")
    with pytest.raises(rc.RegcompareError, match="fit()"):
        rc.plots.forest(rc.ols("sat ~ expend", sat))

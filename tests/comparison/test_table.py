import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import regcompare as rc

SAT = {"Crude": "sat ~ expend", "Adjusted": "sat ~ expend + log(frac)"}
DEATH = {"Crude": "death ~ C(exercise)", "Adjusted": "death ~ C(exercise) + age + sex"}


@pytest.fixture(scope="module")
def both():
    return rc.compare(SAT, rc.datasets.load("sat"), seed=1, draws=400)


@pytest.fixture(scope="module")
def logit():
    return rc.compare(DEATH, rc.datasets.load("nhefs"), family="binomial", method="frequentist")


def cells(table):
    frame = table.to_frame()
    return frame.set_index(frame.columns[0])


def numbers(text):
    plain = re.sub(r"(?<=\d),(?=\d)", "", text).replace("−", "-")
    return [float(x) for x in re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", plain)]


def test_each_estimate_stands_by_its_own_term_model_and_method(both):
    frame = both.table(digits=4).to_frame()
    frame["Term"] = frame["Term"].replace("", None).ffill()
    frame = frame.set_index(["Term", "Method"])
    for r in both.tidy().itertuples():
        shown = numbers(frame.loc[(r.term, r.method.capitalize()), r.model])
        assert shown == pytest.approx([r.estimate, r.conf_low, r.conf_high], abs=5.1e-5)
    assert frame.loc[("log(frac)", "Bayesian"), "Crude"] == ""
    assert list(frame.index.unique("Term"))[:4] == ["expend", "log(frac)", "Intercept", "N"]


def test_odds_ratios_are_the_default_and_match_statsmodels(logit, nhefs):
    table = logit.table("exercise", labels={"exercise": {0: "Much"}, "age": "Age", "Crude": "M0"})
    theirs = smf.logit(DEATH["Adjusted"], nhefs).fit(disp=False)
    name, shown = "C(exercise)[T.2]", cells(table)
    expected = np.exp([theirs.params[name], *theirs.conf_int().loc[name]])
    assert shown.loc["2", "Adjusted"] == "{:.2f} ({:.2f}–{:.2f})".format(*expected)
    assert list(shown.index[:4]) == ["exercise", "Much", "1", "2"]
    assert list(shown.loc["Much"]) == ["1 (reference)"] * 2
    assert list(shown.loc["Events"]) == [str(int(nhefs["death"].sum()))] * 2
    assert numbers(shown.loc["AIC", "Adjusted"]) == [round(theirs.aic, 1)]
    assert "Odds ratio (95% CI)" in table and "Intercept" not in logit.table()
    assert "M0: unadjusted. Adjusted: adjusted for Age and sex." in table.notes[0]


def test_standard_errors_never_pass_for_those_of_a_ratio(logit):
    fit, plain = logit.fits["Adjusted"], logit.table("sex", uncertainty="se", digits=3)
    assert "Coefficient (SE)" in plain
    expected = [fit.params["sex"], fit.bse["sex"]]
    assert numbers(cells(plain).loc["sex", "Adjusted"]) == pytest.approx(expected, abs=5e-4)
    assert "Odds ratio (SE of its log)" in logit.table(uncertainty="se", exponentiate=True)


def test_stars_and_p_values_come_only_when_asked_and_only_on_fits(both):
    assert "*" not in both.table() and "p =" not in both.table()
    frame = both.table("expend", stars=True, p_values=True).to_frame()
    assert frame.loc[0, "Crude"] == "−20.9** (−35.6, −6.2) p = 0.006"  # R's lm: p = 0.00641
    assert "*" not in frame.loc[1, "Crude"] and "p" not in frame.loc[1, "Crude"]


@pytest.mark.parametrize("unit", [1e-9, 1e-3, 1, 1e4])
def test_the_digits_follow_the_precision_in_any_units(sat, unit):
    cmp = rc.compare(SAT, sat.assign(sat=sat["sat"] * unit), method="frequentist")
    shown = numbers(cells(cmp.table("expend")).loc["expend", "Adjusted"])
    assert np.array(shown) / unit == pytest.approx([11.130, 4.564, 17.696], abs=0.06)


def test_one_row_a_model(both, logit):
    table = both.table("expend", layout="rows", level=0.9)
    frame = cells(table)
    assert list(frame.index) == ["Crude", "Adjusted"]
    assert list(frame)[:2] == ["Frequentist Coefficient (90% CI)", "Bayesian Coefficient (90% CrI)"]
    across = both.table("expend", level=0.9).to_frame()
    assert list(frame.loc["Adjusted"][:2]) == list(across["Adjusted"][:2])
    levels = cells(logit.table("exercise", layout="rows"))[["0", "1", "2"]]
    assert levels.T.equals(cells(logit.table("exercise")).loc[["0", "1", "2"]])
    several = both.table(["expend", "log(frac)"], layout="rows").to_frame()
    assert list(several["Model"]) == ["Crude", "", "Adjusted", ""]
    assert list(several["log(frac)"] != "") == [False, False, True, True]


def test_what_cannot_be_trusted_is_marked(sat, both, monkeypatch):
    data = sat.assign(twice=2 * sat["frac"])
    with pytest.warns(rc.RegcompareWarning, match="collinear"):
        cmp = rc.compare(["sat ~ expend + frac + twice"], data, method="frequentist")
    assert list(cells(cmp.table()).loc[["frac", "twice"], "Model 1"]) == ["not estimable"] * 2
    assert "collinear" in cmp.table().notes[0] and "collinear" in repr(cmp)

    monkeypatch.setattr(both.posteriors["Crude"], "converged", False)
    with pytest.warns(rc.RegcompareWarning, match="not converged"):
        table = both.table("expend", note=False)
    marked = table.to_frame()[["Crude", "Adjusted"]][:2].map(lambda text: "†" in text)
    assert marked.to_numpy().tolist() == [[False, False], [True, False]]
    assert "† The sampler did not converge" in table.notes[-1]


def test_a_chosen_reference_keeps_its_place_among_the_levels(penguins):
    models = ["body_mass_g ~ C(species, Treatment('Gentoo'))"]
    cmp = rc.compare(models, penguins, method="frequentist", missing="drop")
    shown = cells(cmp.table("species"))["Model 1"]
    assert list(shown.index[:4]) == ["species", "Adelie", "Chinstrap", "Gentoo"]
    means = penguins.groupby("species", observed=True)["body_mass_g"].mean()
    assert shown["Gentoo"] == "0 (reference)"
    assert numbers(shown["Adelie"])[0] == round(means["Adelie"] - means["Gentoo"])


def test_rows_that_are_not_ratios_say_so(nhefs):
    cmp = rc.compare(["death ~ 0 + C(sex) + age"], nhefs, family="binomial", method="frequentist")
    assert list(cells(cmp.table()).index[:4]) == ["sex", "0 (odds)", "1 (odds)", "age"]
    cmp = rc.compare(["age ~ sex"], nhefs, family="gamma", method="frequentist")
    table = cmp.table(["shape", "sex"])
    assert "Mean ratio" in table and "shape (not a ratio)" in table


def test_models_on_different_rows_show_their_sizes_and_no_aic(nhefs):
    models = ["wt71 ~ age", "wt71 ~ age + income"]
    cmp = rc.compare(models, nhefs, method="frequentist", rows="each", missing="drop")
    table = cmp.table("age")
    assert list(cells(table).loc["N"]) == ["1,629", f"{nhefs['income'].count():,}"]
    assert "AIC" not in table and "different rows" in table.notes[0]


def test_an_intercept_alone_makes_a_table(sat, nhefs):
    assert "966 (945, 987)" in repr(rc.compare(["sat ~ 1"], sat, method="frequentist"))
    odds = rc.compare(["death ~ 1"], nhefs, family="binomial", method="frequentist").table()
    assert "Odds (95% CI)" in odds
    assert numbers(cells(odds).iloc[0, 0])[0] == round(318 / (1629 - 318), 2)


def test_the_summary_gives_formulas_and_stops_at_thirty_slopes(both):
    assert "Adjusted: sat ~ expend + log(frac)" in repr(both)
    assert b"-20.9 (-35.6, -6.2)" in repr(both).encode("cp1252")  # as Windows redirects it
    assert "<table" in both._repr_html_() and "11.1 (4.6, 17.7)" in both._repr_html_()
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(99, 41))).add_prefix("x")
    text = repr(rc.compare(["x0 ~ ."], data, method="frequentist"))
    assert "The first 30 of 40 slopes" in text and "\nx30 " in text and "\nx31 " not in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "wide"}, "'columns', 'rows'"),
        ({"uncertainty": "ci"}, "'interval', 'se'"),
        ({"digits": -1}, "whole number"),
        ({"statistics": ["r"]}, "'r2'"),
        ({"stars": [0.1]}, "stars="),
        ({"stars": True, "method": "bayesian"}, "no p-values"),
        ({"terms": "spend"}, "Did you mean 'expend'"),
    ],
)
def test_bad_options_are_refused(both, options, message):
    with pytest.raises(rc.RegcompareError, match=message):
        both.table(**options)


def test_standardized_and_averaged_scales(both, logit, sat, nhefs):
    table = both.table(standardize="basic", method="frequentist", digits=3)
    assert "Standardized coefficient" in table and "Intercept" not in table
    r = sat["sat"].corr(sat["expend"])  # the standardized slope of a simple regression
    assert numbers(cells(table).loc["expend", "Crude"])[0] == round(r, 3)

    risks = nhefs.groupby("exercise")["death"].mean()  # which the crude model fits exactly
    for scale, null, value in [
        ("difference", 0, risks[2] - risks[0]),
        ("ratio", 1, risks[2] / risks[0]),
    ]:
        table = logit.table("exercise", scale=scale, digits=3)
        assert table.quantity == f"Average risk {scale}"
        assert cells(table).loc["0", "Crude"] == f"{null} (reference)"
        assert numbers(cells(table).loc["2", "Crude"])[0] == round(value, 3)

import base64
import html
import re

import matplotlib.pyplot as plt
import numpy as np
import pytest

import regcompare as rc

SAT = {"Crude": "sat ~ expend", "Adjusted": "sat ~ expend + log(frac)"}
NAMES = ["=1+1", "+ age", "<b>x</b>", "$10-$20", "50% & _x", "Größe"]


@pytest.fixture
def written(tmp_path):
    def write(cmp, *terms, **options):
        cmp.report(tmp_path / "report.html", *terms, **options)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


def section(page, heading):
    """Return the words under a heading."""
    body = page.split(f"<h2>{heading}</h2>")[1].split("<h2>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def test_the_page_holds_every_part_and_needs_nothing_else(sat, written):
    cmp = rc.compare(SAT, sat, seed=7, draws=400, priors={"expend": rc.Normal(0, 50)})
    before, page = plt.get_fignums(), written(cmp, "expend")
    assert plt.get_fignums() == before
    assert not re.search(r"<script|<link|href=|url\(|src=\"(?!data:)", page)
    svg = base64.b64decode(re.search(r"base64,([^\"]*)", page)[1]).decode()
    assert "11.1 (4.6, 17.7)" in svg and "11.1 (4.6, 17.7)" in section(page, "Estimates")
    assert "Adjusted Frequentist 32.0 (" in section(page, "Change from the first model")
    t = cmp.fits["Adjusted"].tvalues["log(frac)"]
    assert f"Adjusted Crude F {t**2:.2f} 1 <0.001" in section(page, "Tests of nested models")
    assert "Linearity" in section(page, "Checks")
    assert "expend Normal(0, 50) chosen" in section(page, "Priors")
    r_hat = cmp.posteriors["Adjusted"].diagnostics().loc["log(frac)", "r_hat"]
    assert f"log(frac) {r_hat:.3f}" in section(page, "Sampler diagnostics")
    assert re.search(f"Seed: 7 .*numpy {np.__version__}", section(page, "Seed and versions"))
    methods = section(page, "Methods")
    for words in [
        "ordinary least squares",
        "Normal(0, 50) for expend",
        "400 draws",
        "HC3 sandwich",
    ]:
        assert words in methods
    assert written(cmp, "expend") == page


def test_the_methods_and_the_flow_follow_what_was_run(nhefs, written):
    models = rc.nested("death ~ qsmk", ["income + cholesterol"])
    data = nhefs.assign(site=np.arange(len(nhefs)) % 40)
    cmp = rc.compare(models, data, family="poisson", cluster="site", missing="drop")
    page = written(cmp, "qsmk", level=0.9, change=False)
    lost = int(nhefs[["income", "cholesterol"]].isna().any(axis=1).sum())
    methods = section(page, "Methods")
    for words in ["Poisson", "risk ratio", "(40 clusters)", "90% Wald", f"{lost} of 1,629 rows"]:
        assert words in methods
    assert not re.search("Bayes|prior|Seed|Change from", page, re.I)
    flow = section(page, "Sample")
    assert f"Missing income {nhefs['income'].isna().sum()}" in flow
    assert f"Left out {lost} Analysed {1629 - lost:,}" in flow


def test_names_stay_text(sat, written):
    cmp = rc.compare(dict.fromkeys(NAMES, "sat ~ expend + frac"), sat, method="frequentist")
    page = written(cmp, "expend", title="<b>x</b>", labels={"expend": "<b>x</b>"})
    assert "<b>" not in page
    for heading in ["Estimates", "Methods", "Models", "Checks"]:
        assert all(name in section(page, heading) for name in NAMES)


def test_a_part_that_cannot_be_had_gives_its_reason(nhefs, written):
    models = ["wt71 ~ age", "wt71 ~ age + income"]
    page = written(rc.compare(models, nhefs, method="frequentist", rows="each", missing="drop"))
    assert "different rows" in section(page, "Change from the first model")
    assert "different rows" in page.split("<h2>")[0]
    assert "For “Model 1”, the analysis used 1,629 observations" in section(page, "Methods")


def test_an_approximation_is_not_passed_off_as_sampling(sat, written):
    page = written(rc.compare([rc.ols("sat ~ expend", sat).laplace(seed=1)]))
    assert "normal approximation" in section(page, "Methods")
    assert not re.search("Markov|R-hat|least squares", page)


def test_bad_input_is_refused_and_leaves_the_old_file(sat, tmp_path):
    cmp, path = rc.compare(SAT, sat, method="frequentist"), tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(rc.RegcompareError, match="No model has"):
        cmp.report(path, "spend")
    with pytest.raises(rc.RegcompareError, match=r"\.html"):
        cmp.report(tmp_path / "report.pdf")
    assert path.read_text() == "old"


def test_a_diagrams_verdicts_reach_the_page_and_the_table(sat, written):
    dag = rc.DAG("frac -> expend; frac -> sat; expend -> sat")
    cmp = rc.compare(SAT, sat, method="frequentist", dag=dag)
    methods = section(written(cmp, "expend"), "Methods")
    assert "For “Crude”, the causal diagram makes the adjustment invalid" in methods
    assert "For “Adjusted”, the causal diagram makes the adjustment valid" in methods
    assert "not a valid adjustment" in cmp.table(method="frequentist").notes[0]

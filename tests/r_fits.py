"""The models that tests/reference/frequentist.R fitted in R, and its simulated rows."""

import functools
import json
import warnings
from pathlib import Path

import pandas as pd
import pytest

import regcompare as rc

R = json.loads((Path(__file__).parent / "reference" / "frequentist.json").read_text())
SIM = pd.DataFrame(R["sim"])


def r_cases(having="id", among=("cases", "joint")):
    """Parametrize a test over the cases for which R gave some quantity."""
    found = [case for group in among for case in R[group] if having in case]
    return pytest.mark.parametrize("case", found, ids=lambda case: case["id"])


def arguments(case, cov_type=None):
    data = SIM if case["data"] == "sim" else rc.datasets.load(case["data"])
    options = case.get("options", {}) | ({"cluster": "site"} if cov_type == "cluster" else {})
    return dict(data=data, family=case["family"], link=case.get("link"), missing="drop", **options)


def fit_like(case, cov_type=None):
    return _fit(case["id"], cov_type)


@functools.cache
def _fit(name, cov_type):
    (case,) = (case for case in R["cases"] + R["joint"] if case["id"] == name)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The counts are overdispersed")  # with no exposure
        return rc.glm(case["formula"], **arguments(case, cov_type)).fit(cov_type=cov_type)


def separated(formula="event ~ x + g + z", **options):
    """Return a logit in which level c never has the event."""
    data = SIM.assign(event=SIM["event"].where(SIM["g"] != "c", 0))
    with pytest.warns(rc.EstimabilityWarning, match="Separation"):
        return rc.glm(formula, data, "binomial").fit(**options)


def aliased(outcome="y", family="gaussian", **options):
    """Return a fit in which `both` is x plus z, in much smaller units."""
    data = SIM.assign(both=1e9 * (SIM["x"] + SIM["z"]))
    with pytest.warns(rc.EstimabilityWarning, match="collinear"):
        return rc.glm(f"{outcome} ~ x + z + both + g + w", data, family).fit(**options)

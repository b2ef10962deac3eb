"""The reference cases from R, NIST and Stan that may lie beside the checkout."""

import json
from pathlib import Path

import pandas as pd
import pytest

import regcompare as rc

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"


def cases(name):
    """Parametrize a test over a file's cases, or skip it where the file is absent."""
    path = REFERENCE / f"{name}.json"
    if not path.exists():
        return pytest.mark.skip(reason="no reference cases beside the checkout")
    return pytest.mark.parametrize("case", json.loads(path.read_text()), ids=lambda c: c["id"])


def data_of(case):
    return pd.read_csv(REFERENCE / "data" / case["data"])


def model_of(case):
    options = {name: case.get(name) for name in ("link", "weights", "exposure", "cluster")}
    family = case.get("family", "gaussian")
    return rc.glm(case["formula"], data_of(case), family, missing="drop", **options)


def fit_of(case):
    cov_type = case["cov"] if case.get("cov", "").startswith("HC") else None
    return model_of(case).fit(cov_type=cov_type)


def priors_of(case):
    intercept = "Intercept_centered" if case["intercept_prior_on"] == "centered" else "Intercept"
    keys = {"b": "*", "Intercept": intercept}
    given = (case["priors"] or {}).items()
    return {keys.get(key, key): getattr(rc, kind)(*values) for key, (kind, *values) in given}

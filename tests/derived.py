"""The models of reference/derived.R, and seeded data for every family."""

import functools
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import regcompare as rc

R = json.loads((Path(__file__).parent / "reference" / "derived.json").read_text())

MODELS = {
    "linear": ("sat", "sat ~ expend * salary + I(expend**2) + log(frac)", "gaussian", {}),
    "weighted": ("sat", "sat ~ expend + log(frac)", "gaussian", {"weights": "ratio"}),
    "cells": (
        "penguins",
        "body_mass_g ~ species * sex + island + log(bill_length_mm)",
        "gaussian",
        {},
    ),
    "gamma": ("penguins", "body_mass_g ~ species + sex * bill_length_mm", "gamma", {}),
    "logit": (
        "nhefs",
        "death ~ C(exercise) * age + sex + C(education) + log(wt71)",
        "binomial",
        {},
    ),
    "probit": ("nhefs", "death ~ C(exercise) + age + sex", "binomial", {"link": "probit"}),
    "repeated": ("nhefs", "death ~ C(exercise) + age + sex", "binomial", {"freq_weights": "w"}),
    "rate": ("nhefs", "smokeintensity ~ C(education) + sex + wt71", "poisson", {"exposure": "age"}),
}
FAMILIES = ["gaussian", "student_t", "gamma", "poisson", "negative_binomial", "binomial"]


@functools.cache
def data_of(name):
    data = rc.datasets.load(MODELS[name][0])
    if "seqn" in data:
        return data.assign(w=1 + data["seqn"] % 3)
    return data.dropna()


@functools.cache
def fitted(name):
    _, formula, family, options = MODELS[name]
    model = rc.glm(formula, data_of(name), family, **options)
    if name == "rate":  # overdispersed, which R passes in silence
        with warnings.catch_warnings(action="ignore", category=rc.RegcompareWarning):
            return model.fit()
    return model.fit()


def simulated(family, n=200, seed=0):
    """Return y, x, z, the factor g, an exposure t and whole weights w (a binomial's trials)."""
    rng = np.random.default_rng(seed)
    x, z, g = rng.normal(size=n), rng.normal(3, 2, n), rng.choice(list("abc"), n)
    eta, w = 1 + 0.4 * x + 0.3 * (g == "b"), rng.integers(1, 9, n)
    y = {
        "gaussian": lambda: eta + rng.normal(size=n),
        "student_t": lambda: eta + rng.standard_t(4, n),
        "gamma": lambda: rng.gamma(4, np.exp(eta) / 4),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "negative_binomial": lambda: rng.negative_binomial(3, 3 / (3 + np.exp(eta))),
        "binomial": lambda: rng.binomial(1, 1 / (1 + np.exp(1 - eta))),
    }[family]()
    return pd.DataFrame({"y": y, "x": x, "z": z, "g": g, "t": rng.uniform(1, 1.2, n), "w": w})


@functools.cache
def both(family):
    """Return a fit and a posterior of ``y ~ x + g``."""
    model = rc.glm("y ~ x + g", simulated(family), family)
    return model.fit(), model.sample(draws=1000, seed=1)


def numbers(table):
    return table.drop(columns=["term", "level"]).to_numpy()

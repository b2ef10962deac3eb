import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import regcompare as rc

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=20,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture
def sat():
    return rc.datasets.load("sat")


@pytest.fixture
def penguins():
    return rc.datasets.load("penguins")


@pytest.fixture
def nhefs():
    return rc.datasets.load("nhefs")

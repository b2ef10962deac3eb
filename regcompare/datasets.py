"""The example data sets.

Three ship with the package. Three are not ours to ship: they are downloaded once from a pinned
commit, checked against a hash and cached.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from regcompare.errors import RegcompareError, check_choice
from regcompare.files import require

_SHIPPED = ("sat", "penguins", "nhefs")
_HOST = "https://raw.githubusercontent.com"


def load(name: str) -> pd.DataFrame:
    """Return an example data set as a new frame, with missing values left in.

    Parameters
    ----------
    name : str
        ``"sat"``, ``"penguins"`` and ``"nhefs"`` ship with the package. ``"milk"``, ``"keeley"``
        and ``"pantheria"`` need the ``data`` extra, and are downloaded on first use to the
        folder that ``REGCOMPARE_DATA`` names, or else to the user's cache folder.

    Examples
    --------
    >>> load("sat").columns.tolist()
    ['state', 'expend', 'ratio', 'salary', 'frac', 'verbal', 'math', 'sat']
    """
    check_choice("name", name, [*_SHIPPED, *_DOWNLOADS])
    if name in _SHIPPED:
        return pd.read_csv(_shipped_folder() / f"{name}.csv")
    return _DOWNLOADS[name].read(_fetch(name))


def _shipped_folder() -> Path:
    """Find data/: a wheel holds it inside the package, a checkout beside it."""
    package = Path(__file__).parent
    return package / "data" if (package / "data").is_dir() else package.parent / "data"


def _fetch(name: str) -> Path:
    """Return the cached file, downloading it if it is absent or fails its hash."""
    pooch = require("pooch", "data")
    source = _DOWNLOADS[name]
    folder = Path(os.environ.get("REGCOMPARE_DATA") or pooch.os_cache("regcompare")).expanduser()
    url = f"{_HOST}/{source.repository}/{source.commit}/data/{source.file}"
    try:
        return Path(pooch.retrieve(url, f"sha256:{source.sha256}", source.file, folder))
    except (OSError, ValueError) as error:  # network or disk; a wrong hash
        raise RegcompareError(
            f"{name!r} needs the file {source.file}. No intact copy is cached, and the download "
            f"failed. Get it from {url} and put it, unchanged, in {folder} (or in a folder that "
            f"the environment variable REGCOMPARE_DATA names). The cause: {error}"
        ) from error


def _read_milk(path: Path) -> pd.DataFrame:
    # A formula would read a dot in a name as attribute access.
    return pd.read_csv(path, sep=";").rename(columns=lambda column: column.replace(".", "_"))


def _read_keeley(path: Path) -> pd.DataFrame:
    rdata = require("rdata", "data")
    # rdata gives NumPy strings as names, nullable integers, and R's row numbers as the index.
    frame = rdata.read_rda(path, default_encoding="ascii")["keeley"]
    return pd.DataFrame({str(column): frame[column].tolist() for column in frame})


def _read_pantheria(path: Path) -> pd.DataFrame:
    names = {
        "MSW05_Order": "order",
        "MSW05_Binomial": "binomial",
        "5-1_AdultBodyMass_g": "adult_body_mass_g",
        "21-1_PopulationDensity_n/km2": "population_density_n_km2",
        "6-2_TrophicLevel": "trophic_level",
        "22-1_HomeRange_km2": "home_range_km2",
        "1-1_ActivityCycle": "activity_cycle",
    }
    frame = pd.read_csv(path, sep="\t")[list(names)].rename(columns=names)
    return frame.assign(
        trophic_level=frame["trophic_level"].map({1: "herbivore", 2: "omnivore", 3: "carnivore"}),
        activity_cycle=frame["activity_cycle"].map({1: "nocturnal", 2: "mixed", 3: "diurnal"}),
    )


class _Download(NamedTuple):
    repository: str
    commit: str
    file: str
    sha256: str
    read: Callable[[Path], pd.DataFrame]


_DOWNLOADS = {
    "milk": _Download(
        "rmcelreath/rethinking",
        "ac1b3b2cda83f3e14096e2d997a6e30ad109eeee",
        "milk.csv",
        "094959aa6fd242394c2d0348d8ee29a09bf4964e2b63f447add830922c402e19",
        _read_milk,
    ),
    "keeley": _Download(
        "jslefche/piecewiseSEM",
        "5f2246375f98b926c2d603ef655c49a59af6226b",
        "keeley.rda",
        "555c5a26ddfb1dfc9b728e6e42194da67b96818e6d5bd935448cf8c2605a7ea2",
        _read_keeley,
    ),
    "pantheria": _Download(
        "viralemergence/iceberg",
        "0a70c8074792f9972b40b23b63198a73e4c8e7a7",
        "PanTHERIA_1-0_WR05_Aug2008.txt",
        "7673fdf02f1dd631b27063e86ec391168d504e329e1c5aa70dcc880477339e3e",
        _read_pantheria,
    ),
}

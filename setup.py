"""Ship the top-level data/ inside the package, which setup.cfg's `find:` cannot express."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["regcompare", "regcompare.*"]), "regcompare.data"],
    package_dir={"regcompare": "regcompare", "regcompare.data": "data"},
)

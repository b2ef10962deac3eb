"""Several models on one sample, and how their coefficients move."""

from regcompare.comparison.build import compare, nested
from regcompare.comparison.comparison import Comparison
from regcompare.comparison.specification import SpecificationCurve, specification_curve

__all__ = ["Comparison", "SpecificationCurve", "compare", "nested", "specification_curve"]

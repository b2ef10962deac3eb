"""Several models on one sample, and how their coefficients move."""

from regcompare.comparison.build import compare, nested
from regcompare.comparison.comparison import Comparison

__all__ = ["Comparison", "compare", "nested"]

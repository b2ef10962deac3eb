"""The linear algebra and the one optimiser behind both kinds of inference."""

from regcompare.solve.basis import Basis
from regcompare.solve.likelihood import Block, Likelihood
from regcompare.solve.newton import Optimum, maximise
from regcompare.solve.triangle import Triangle, triangle_of

__all__ = ["Basis", "Block", "Likelihood", "Optimum", "Triangle", "maximise", "triangle_of"]

"""Causal diagrams: which variables a model should adjust for, given what causes what."""

from regcompare.dag.adjustment import Verdict
from regcompare.dag.diagram import DAG

__all__ = ["DAG", "Verdict"]

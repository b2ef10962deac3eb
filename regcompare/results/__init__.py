"""What a fit and a posterior both offer, written once."""

from regcompare.results.quantity import Inference, Linear, Quantity
from regcompare.results.result import Result
from regcompare.results.summary import Summarised, Summary

__all__ = ["Inference", "Linear", "Quantity", "Result", "Summarised", "Summary"]

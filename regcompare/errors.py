"""The errors and warnings that users see."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any

_subject = ContextVar("subject", default="")


class RegcompareError(ValueError):
    """Bad input. The message names the cause and the way out."""


class RegcompareWarning(UserWarning):
    """A usable but doubtful result. Every warning of ours derives from this."""


class MissingDataWarning(RegcompareWarning):
    """Incomplete rows were dropped."""


class EstimabilityWarning(RegcompareWarning):
    """The data do not determine, or barely determine, some coefficient."""


class ConvergenceWarning(RegcompareWarning):
    """The sampler stopped before it kept its promise."""


def caller() -> tuple[FrameType, int]:
    """Return the user's frame, the nearest outside this package, and its stack level."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "regcompare":
        frame, level = frame.f_back, level + 1
    return frame, level


def warn(message: str, category: type[RegcompareWarning] = RegcompareWarning) -> None:
    """Warn, pointing at the user's line."""
    warnings.warn(_subject.get() + message, category, stacklevel=caller()[1])


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Put `subject`, such as a model's name, before our warnings and errors."""
    token = _subject.set(f"{subject}: ")
    try:
        yield
    except RegcompareError as error:
        raise RegcompareError(f"{subject}: {error}") from error.__cause__
    finally:
        _subject.reset(token)


def listing(values: Iterable[Any], most: int = 6) -> str:
    """Quote the first few values for a message.

    >>> listing("abc", most=2)
    "'a', 'b' and 1 more"
    """
    values = list(values)
    shown = ", ".join(repr(v) if type(v) is str else str(v) for v in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def check_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    """Refuse an option whose value is not among `choices`."""
    choices = list(choices)
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise RegcompareError(f"{name}={value!r} is not one of {listing(choices, 20)}.")

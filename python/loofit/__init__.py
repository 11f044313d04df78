"""Regression that tunes itself, fast, and reports its error honestly."""

from loofit._core import instruction_set

__version__ = "0.1.0"

__all__ = ["instruction_set"]

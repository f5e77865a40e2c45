"""How a solve ended."""

from enum import Enum


class Status(Enum):
    """Each value finishes a sentence of the log that begins "The solver"."""

    SOLVED = "met every limit and margin"
    GAVE_WAY = "let a margin or a limit give way"
    UNSETTLED = "stopped at the most iterations allowed"
    FAILED = "found no answer to a quadratic program"

"""How a solve ended."""

from enum import Enum


class Status(Enum):
    SOLVED = "solved"
    GAVE_WAY = "solved, but a margin or a limit had to give way"
    UNSETTLED = "stopped at the most iterations allowed"
    FAILED = "the quadratic program found no answer"

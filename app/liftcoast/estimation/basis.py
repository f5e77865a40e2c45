"""How a figure is known."""

from typing import Literal

Basis = Literal["measured", "inferred", "assumed"]
"""Measured was read or told. Inferred follows from other measurements. Assumed rests on a call
having been followed, or on a default, and gives way to any evidence."""

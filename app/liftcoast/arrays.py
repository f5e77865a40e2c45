"""The array types that the whole program shares."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A numpy array or a torch tensor; a plain number where a value is the same for all."""
Floats: TypeAlias = NDArray[np.float64]

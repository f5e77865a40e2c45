"""Reading a circuit's centre line from a map file, as metres east and north."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from liftcoast.errors import InputError
from liftcoast.race.schema import read_text

_EARTH_RADIUS_M = 6_371_000


def read_outline(path: Path) -> NDArray[np.float64]:
    try:
        document: Any = msgspec.json.decode(read_text(path))
        degrees = np.array([[point["lon"], point["lat"]] for point in document["pts"]]) * 1e-7
    except (msgspec.DecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a list of points under 'pts': {error}") from error
    middle = degrees.mean(axis=0)
    return np.radians(degrees - middle) * _EARTH_RADIUS_M * [np.cos(np.radians(middle[1])), 1]

"""One lap as a data logger recorded it."""

from typing import NamedTuple

from liftcoast.arrays import Floats


class LoggedLap(NamedTuple):
    """The samples of one whole lap, from line to line. A channel that was not logged is None.

    The first and the last sample lie on the line, and none is missing or infinite.
    """

    number: int
    time_s: Floats
    """Rises from zero to the lap time."""
    distance_m: Floats
    """From zero to the length of the lap. It never falls."""
    speed_m_s: Floats
    position_m: Floats | None = None
    """East and north, a row a sample, from one origin for all the laps of a file."""
    power_kw: Floats | None = None
    """At the battery's terminals, negative while regenerating."""
    gap_s: Floats | None = None
    """To the car ahead on the road."""
    energy_kwh: float | None = None
    """What the lap took from the allowance, if an energy channel says so."""

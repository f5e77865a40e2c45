"""What energy and heat are worth on each lap of a plan, in seconds."""

from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats


class Prices(NamedTuple):
    """What one more kWh used, or one more °C gained, on each lap would cost the race."""

    s_per_kwh: Floats
    s_per_c: Floats
    allowance_s_per_kwh: Floats | float = 0.0
    """The part of `s_per_kwh` that is not for heat. It differs by lap only where a wish binds."""
    limit_s_per_c: float = 0.0

    def cost_s(self, outcomes: Floats) -> Floats:
        """The priced cost of laps, from their time, energy used and temperature rise."""
        return np.asarray(outcomes[0] + self.s_per_kwh * outcomes[1] + self.s_per_c * outcomes[2])

"""The engineer's energy wishes in words, with their price."""

from itertools import groupby

from liftcoast.planning.plan import Plan
from liftcoast.planning.request import KwhByLap
from liftcoast.reports.words import signed


def wishes_text(plan: Plan) -> str | None:
    """Such as "at least 19.50 kWh after lap 20: +0.41 s"; None for a plan without wishes."""
    request = plan.request
    parts = [f"at least {kwh:.2f} kWh after lap {lap}" for lap, kwh in request.energy_after]
    for first, last, kwh in runs(request.extra_kwh):
        laps = f"on lap {first}" if first == last else f"a lap on laps {first}-{last}"
        parts.append(f"{signed(kwh, 2)} kWh {laps}")
    if not parts:
        return None
    return f"{', '.join(parts)}: {signed(plan.wishes_cost_s, 2)} s on the unshaped plan"


def wishes_facts(plan: Plan) -> list[tuple[str, str]]:
    """The line that a sheet states about them, if there are any."""
    return [("Energy", text)] if (text := wishes_text(plan)) else []


def runs(wishes: KwhByLap) -> list[tuple[int, int, float]]:
    """The first lap, the last lap and the energy of each run of laps that share one figure."""
    found = []
    for (_, kwh), group in groupby(enumerate(wishes), lambda w: (w[1][0] - w[0], w[1][1])):
        laps = [lap for _, (lap, _) in group]
        found.append((laps[0], laps[-1], kwh))
    return found

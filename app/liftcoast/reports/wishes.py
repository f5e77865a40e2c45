"""The engineer's energy wishes in words, with their price, and as they are typed."""

import re
from collections.abc import Mapping
from itertools import groupby

from liftcoast.errors import InputError, require_count
from liftcoast.event.rules import MAX_LAPS
from liftcoast.feeds.values import parse_number
from liftcoast.planning.plan import Plan
from liftcoast.planning.request import KwhByLap
from liftcoast.reports.words import signed


def wishes_text(plan: Plan) -> str | None:
    """Such as "at least 19.50 kWh after lap 20: +0.41 s"; None for a plan without wishes."""
    request = plan.request
    parts = [f"at least {kwh:.2f} kWh after lap {lap}" for lap, kwh in request.energy_after]
    for first, last, kwh in _runs(request.extra_kwh):
        laps = f"on lap {first}" if first == last else f"a lap on laps {first}-{last}"
        parts.append(f"{signed(kwh, 2)} kWh {laps}")
    if not parts:
        return None
    return f"{', '.join(parts)}: {signed(plan.wishes_cost_s, 2)} s on the unshaped plan"


def wishes_facts(plan: Plan) -> list[tuple[str, str]]:
    """The line that a sheet states about them, if there are any."""
    return [("Energy", text)] if (text := wishes_text(plan)) else []


def typed_wishes(wishes: Mapping[int, float] | Mapping[str, float]) -> str:
    """Such as "10-12: 0.1; 20: -0.05", which `parse_wishes` reads back."""
    runs = _runs(tuple(sorted((int(lap), kwh) for lap, kwh in wishes.items())))
    return "; ".join(f"{first}{f'-{last}' * (last > first)}: {kwh:g}" for first, last, kwh in runs)


def parse_wishes(text: str, name: str) -> dict[str, float]:
    """The value of the setting `energy_after` or `extra_kwh`, from laps with their energies."""
    wishes: dict[str, float] = {}
    for part in filter(None, re.split(r"\s*;\s*|,\s+", text.strip())):
        if not (typed := re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?(?:\s*[:=]\s*|\s+)(.+)", part)):
            raise InputError(
                f"{name} is {text[:40]!r}; allowed is laps and kWh, such as 20: 19.5 or 10-12: 0.1"
            )
        first, last = int(typed[1]), int(typed[2] or typed[1])
        require_count(f"a lap of {name}", first, 1, MAX_LAPS)
        require_count(f"the last lap of {name}", last, first, MAX_LAPS)
        kwh = parse_number(typed[3], name, "kWh")
        wishes |= {str(lap): kwh for lap in range(first, last + 1)}
    return wishes


def _runs(wishes: KwhByLap) -> list[tuple[int, int, float]]:
    """The first lap, the last lap and the energy of each run of laps that share one figure."""
    found = []
    for (_, kwh), group in groupby(enumerate(wishes), lambda w: (w[1][0] - w[0], w[1][1])):
        laps = [lap for _, (lap, _) in group]
        found.append((laps[0], laps[-1], kwh))
    return found

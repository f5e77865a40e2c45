"""The search for the lap and the amount of Pit Boost, around the search over attack schedules."""

from liftcoast.errors import InputError
from liftcoast.event.rules import PitBoost, Rules
from liftcoast.planning.request import Request
from liftcoast.planning.solver.refine import Refined
from liftcoast.planning.solver.schedules import TIE_S, legal_schedules
from liftcoast.planning.solver.search import best_schedule
from liftcoast.planning.solver.stint import Path, PitStop, Stint
from liftcoast.simulation.car import CarModel

_CLEARLY_WORSE_S = 0.5
_NOT_POSSIBLE = (1, 0.0)


def open_laps(rules: Rules, request: Request) -> list[int]:
    """The laps, counted from now, at whose end the car may stop."""
    if not (request.state.boost_due and rules.pit_boost):
        return []
    next_lap, last_lap = request.next_lap, request.last_lap
    laps = [lap for lap in range(next_lap, last_lap) if lap not in request.no_boost_on]
    if request.boost_on is not None and request.boost_on not in laps:
        raise InputError(
            f"Pit Boost cannot be on lap {request.boost_on}; "
            f"allowed is an unbarred lap from {next_lap} to {last_lap - 1}"
        )
    return [lap - next_lap for lap in laps if request.boost_on in (None, lap)]


class StopSearch:
    """Starts where the window opens, picks the amount there, and walks to the best lap."""

    def __init__(self, car: CarModel, rules: Rules, request: Request, path: Path) -> None:
        self._car, self._rules, self._request, self._path = car, rules, request, path
        self._ranks: dict[PitStop, tuple[int, float]] = {}
        self._found: dict[PitStop, Refined] = {}

    def best(self, boost: PitBoost, laps: list[int]) -> Refined:
        state, rank = self._request.state, self._rank
        even_kwh = (state.energy_kwh + boost.options[0].kwh) / state.laps_left
        opens = (state.energy_kwh - boost.window[1] * self._rules.energy_kwh) / even_kwh - 0.5
        stops = (
            PitStop(lap, boost.options[0]) for lap in sorted(laps, key=lambda n: abs(n - opens))
        )
        if (best := next((stop for stop in stops if rank(stop) != _NOT_POSSIBLE), None)) is None:
            legal_schedules(
                self._rules, self._request
            )  # names a forced attack that is itself wrong
            raise InputError("a forced attack runs through every lap that is open for Pit Boost")
        best = min((PitStop(best.lap_index, option) for option in boost.options), key=rank)
        for direction in (-1,) if self._later_laps_tie(boost, best) else (1, -1):
            # A stop inside an attack pushes the attack aside, so look past one near miss.
            misses, position = 0, laps.index(best.lap_index) + direction
            while 0 <= position < len(laps) and misses < 2:
                stop = PitStop(laps[position], best.option)
                if rank(stop) < rank(best):
                    best, misses = stop, 0
                elif rank(stop) != _NOT_POSSIBLE:
                    misses += 1 + (rank(stop)[1] > rank(best)[1] + _CLEARLY_WORSE_S)
                position += direction
        return self._found[best]

    def _later_laps_tie(self, boost: PitBoost, stop: PitStop) -> bool:
        """They do if neither heat nor the top of the window binds, and every attack fits."""
        stint, path, prices, *_ = self._found[stop]
        arriving_kwh = path.energy_kwh[stop.lap_index + 1] - stop.option.kwh
        room_kwh = boost.window[1] * self._rules.energy_kwh - arriving_kwh
        served = len(stint.attacks) == stint.start.attacks_left and stint.attacks_end_by_flag
        return served and not prices.limit_s_per_c and room_kwh > max(stint.reserve_kwh, 0) + 0.01

    def _rank(self, stop: PitStop) -> tuple[int, float]:
        """More attacks served come first, then less time. A tie goes to the earlier lap."""
        if stop not in self._ranks:
            try:
                schedules = legal_schedules(self._rules, self._request, stop.lap_index)
            except InputError:
                return self._ranks.setdefault(stop, _NOT_POSSIBLE)
            stint = Stint.of(self._car, self._rules, self._request, stop)
            if self._found:
                near = self._found[min(self._found, key=self._ranks.__getitem__)]
                attack_laps = [index for index, _ in near.stint.attacks]
                found = best_schedule(
                    stint, schedules, self._request, near.path, attack_laps, near.prices
                )
            else:
                found = best_schedule(stint, schedules, self._request, self._path, [])
            self._found[stop] = found
            self._ranks[stop] = -len(found.stint.attacks), found.cost_s + TIE_S / 4 * stop.lap_index
        return self._ranks[stop]

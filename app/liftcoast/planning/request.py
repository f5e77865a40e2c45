"""What the planner is asked: a race state, and the engineer's conditions on the answer."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from liftcoast.bundle.lap_model import RACE_MODE
from liftcoast.errors import InputError, require_between, require_count
from liftcoast.event.event import Event
from liftcoast.event.rules import MAX_LAPS, Rules
from liftcoast.event.schema import Span
from liftcoast.simulation.lap import RaceState, on_schedule

MOST_RESERVE_KWH = 10.0
BATTERY_READINGS_C: Span = (0.0, 100.0)
AMBIENT_READINGS_C: Span = (-10.0, 60.0)


@dataclass(frozen=True)
class Margins:
    """The energy kept back at the flag, and the distance kept from the temperature limit."""

    reserve_kwh: float = 0.05
    battery_c: float = 0.2

    def __post_init__(self) -> None:
        require_between("the reserve", self.reserve_kwh, 0, MOST_RESERVE_KWH, "kWh")
        require_between("the temperature margin", self.battery_c, 0, 20, "°C")


NO_MARGINS = Margins(0.0, 0.0)

KwhByLap = tuple[tuple[int, float], ...]
"""Lap numbers in order, each with an energy."""


class Kept(NamedTuple):
    """The decisions of the last lap's call, which move only for a gain that exceeds the noise."""

    attacks: tuple[tuple[int, float | None], ...] = ()
    """The lap and the time of each attack. Those on laps already driven are ignored."""
    boost: tuple[int, float] | None = None
    """The lap and the amount of the stop."""
    q_mode: float | None = None
    power_mode: int = RACE_MODE


@dataclass(frozen=True)
class Request:
    """A race state to plan from, with the margins and the choices that the plan must keep."""

    state: RaceState
    margins: Margins = Margins()
    attack_on: tuple[int, ...] = ()
    """Laps on which an attack must be activated."""
    no_attack_on: tuple[int, ...] = ()
    attacks_taken_s: tuple[float, ...] = ()
    """The times of the attacks already activated, which decide what a split has left."""
    attack_s: float | None = None
    """The time that the next attack must have."""
    boost_on: int | None = None
    boost_kwh: float | None = None
    """The amount that the stop must take."""
    no_boost_on: tuple[int, ...] = ()
    lap_epl_kwh: tuple[int, float] | None = None
    """A lap and the energy that it must use. It holds once that lap is the coming one."""
    energy_after: KwhByLap = ()
    """A wish: the least energy to have left after these laps. It gives way to rules and margins."""
    extra_kwh: KwhByLap = ()
    """A wish: how much more to use on these laps than the plan without it; less than 0 saves."""
    least_lap_kwh: KwhByLap = ()
    most_lap_kwh: KwhByLap = ()
    """`extra_kwh` as the solver takes it, once the plan without it is known."""
    q_positions: tuple[float, ...] = ()
    """The Q modes that the steering wheel offers; any if empty."""
    energy_only: bool = False
    keep: Kept | None = None
    spare_laps: int = 0
    """Laps at the end that may never be run, so that attacks are placed before them if they can be."""
    neutral: bool = False
    """A safety car or a yellow is out now."""
    energy_error_kwh: float = 0.0
    """How far the true energy may lie either side of the state's."""
    battery_error_c: float = 0.0
    """The standard deviation of the state's battery temperature."""
    boost_assumed: bool = False
    """The state's `boost_due` was judged from the energy, and could be wrong."""

    @property
    def cautious(self) -> bool:
        """Whether to allow for safety cars, missed calls and a driver off target."""
        return self.margins != NO_MARGINS or self.firm_margins or self.neutral

    @property
    def firm_margins(self) -> bool:
        """With the readings in doubt, a plan goes below the model's range before a margin gives way."""
        return self.energy_error_kwh > 0 or self.battery_error_c > 0

    @property
    def noise_allowance_c(self) -> float:
        """How much of the temperature margin noise may use up before the plan answers it."""
        return min(self.battery_error_c, self.margins.battery_c / 3)

    @property
    def has_wishes(self) -> bool:
        return bool(self.energy_after or self.extra_kwh)

    def still_to_run(self, wishes: KwhByLap) -> KwhByLap:
        return tuple(wish for wish in wishes if self.next_lap <= wish[0] <= self.last_lap)

    @property
    def next_lap(self) -> int:
        return int(self.state.laps_done) + 1

    @property
    def fixed_epl_kwh(self) -> float | None:
        """The energy that the coming lap must use."""
        lap, epl_kwh = self.lap_epl_kwh or (None, None)
        return epl_kwh if lap == self.next_lap else None

    @property
    def last_lap(self) -> int:
        return int(self.state.laps_done + self.state.laps_left)

    def check(self, rules: Rules) -> None:
        """Refuse what cannot be true of any race."""
        state = self.state
        require_count("laps_left", state.laps_left, 0, MAX_LAPS)
        require_count("laps_done", state.laps_done, 0, 999)
        require_between("energy_kwh", state.energy_kwh, 0, rules.energy_kwh, "kWh")
        require_between("battery_c", state.battery_c, *BATTERY_READINGS_C, "°C")
        require_between("ambient_c", state.ambient_c, *AMBIENT_READINGS_C, "°C")
        require_count("attacks_left", state.attacks_left, 0, rules.attack.count)
        if rules.attack.laps is not None:
            require_count("attack_laps_left", state.attack_laps_left, 0, rules.attack.laps - 1)
        else:
            require_between("attack_laps_left", state.attack_laps_left, 0, MAX_LAPS)
        if state.attack_laps_left and state.attacks_left == rules.attack.count:
            raise InputError(
                f"attack_laps_left is {state.attack_laps_left:g} with no attack activated yet; "
                f"allowed is 0 while attacks_left is {rules.attack.count}"
            )
        require_between("energy_error_kwh", self.energy_error_kwh, 0, math.inf, "kWh")
        require_between("battery_error_c", self.battery_error_c, 0, math.inf, "°C")
        for lap in (*self.no_attack_on, *self.no_boost_on):
            require_count("a barred lap", lap, 1, 999)


def grid_request(
    event: Event,
    rules: Rules,
    ambient_c: float | None = None,
    battery_c: float | None = None,
    margins: Margins | None = None,
) -> Request:
    state = RaceState(
        laps_left=rules.laps,
        energy_kwh=rules.energy_kwh,
        battery_c=event.grid.battery_c if battery_c is None else battery_c,
        ambient_c=event.grid.ambient_c if ambient_c is None else ambient_c,
        attacks_left=rules.attack.count,
        boost_due=float(rules.pit_boost is not None),
    )
    return Request(state, margins or Margins())


def request_from(rules: Rules, state: RaceState, boost_due: bool | None = None) -> Request:
    """A request from a state of the race as scheduled. Unless told, Pit Boost is judged from the energy."""
    if state.laps_left > rules.laps:
        raise InputError(
            f"laps_left is {state.laps_left:g}; allowed is 0 to {rules.laps}, "
            "or more once rules.laps is edited"
        )
    require_count("laps_left", state.laps_left, 0, rules.laps)
    state, boost = on_schedule(rules, state), rules.pit_boost
    if boost is None or boost_due is not None:
        return Request(state._replace(boost_due=float(bool(boost and boost_due))))
    amounts_kwh = [option.kwh for option in boost.options]
    low_kwh, high_kwh = boost.window_kwh(rules.energy_kwh)
    if state.energy_kwh > high_kwh + max(amounts_kwh) or not state.laps_done:
        return Request(state._replace(boost_due=1.0))
    # A stop shows as energy above that of a car that has driven evenly and not stopped. Counting
    # on energy that has been taken is the worse mistake, so a third of a stop is evidence enough.
    lap_kwh = (rules.energy_kwh + min(amounts_kwh)) / rules.laps
    unstopped_kwh = rules.energy_kwh - state.laps_done * lap_kwh
    shown = (
        unstopped_kwh < high_kwh + lap_kwh / 2
        and state.energy_kwh > unstopped_kwh + min(amounts_kwh) / 3
    )
    done = shown or state.energy_kwh < low_kwh + lap_kwh
    return Request(state._replace(boost_due=float(not done)), boost_assumed=True)

"""Checks that an event makes sense, before any time is spent on training it.

An event is refused only if no bundle trained on it could give true calls. The rest is said.
"""

import math
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from liftcoast.errors import InputError, print_warnings
from liftcoast.event.event import Event, read_event
from liftcoast.event.review import Finding, Review
from liftcoast.event.rules import MAX_LAPS, Rules
from liftcoast.reports.words import clock
from liftcoast_training.events import find_event, open_event
from liftcoast_training.lapsim.battery import temperature_rise_c
from liftcoast_training.lapsim.optimal_lap import OptimalLap
from liftcoast_training.race_pace import LEAST_EPL_SHARE, RacePace

_SLIGHT_SAVING, _HEAVY_SAVING, _ABSURD_SAVING = 1.001, 1.15, 1.5
"""An even lap's time over a flat-out one's. The last is about a safety car's."""
_STALE_LAP_SHARE = 0.05
_ROOM_TO_SAVE = 0.9
"""The EPL range should reach down to this share of an even split."""
_WORK_OUT_AGAIN = (
    "Saving the event in the window, or with liftcoast-train edit, works it out again."
)


def review_event(event: Event, pace: RacePace) -> Review:
    rules = event.rules
    even_kwh, flat_out = pace.even_kwh(rules.laps), pace.flat_out
    lap = pace.lap(even_kwh)
    findings = [*_length(rules, pace), *_energy(rules, pace, lap), *_attacks(event)]
    if lap:
        findings += [
            *_pit_boost(rules, pace, lap),
            *_pace_figures(event, lap),
            *_heat(event, pace, lap),
        ]
    about = f" of about {clock(lap.lap_time_s, 1)}" if lap else ""
    summary = (
        f"{rules.laps} laps{about}, with {even_kwh:.2f} kWh for each. Flat out, a lap takes "
        f"{clock(flat_out.lap_time_s, 1)} and {flat_out.energy_kwh:.2f} kWh."
    )
    return Review(summary, tuple(sorted(findings, key=lambda finding: not finding.refused)))


def require_sense(name_or_path: str, simulated: bool) -> None:
    """Refuse an event, or warn of it. If its laps are not simulated, only its rules can be checked."""
    if simulated:
        event, line, _ = open_event(name_or_path)
        enforce(review_event(event, RacePace(event, line)), name_or_path)
    else:
        enforce(Review("", tuple(_attacks(read_event(find_event(name_or_path))))), name_or_path)


def enforce(review: Review, source: object) -> None:
    print_warnings(finding.text for finding in review.findings if not finding.refused)
    if review.refusals:
        raise InputError(f"{source} cannot be trained as it is. {' '.join(review.refusals)}")


def _length(rules: Rules, pace: RacePace) -> Iterator[Finding]:
    if rules.clock:
        laps = pace.laps_on_the_clock()
        if laps > MAX_LAPS:
            yield Finding(
                f"The clock runs to more than {MAX_LAPS} laps, which is the most that can be "
                "planned. Check the race's time and the circuit's length.",
                refused=True,
            )
        elif abs(laps - rules.laps) > 1:
            yield Finding(
                f"The event expects {rules.laps} laps, but at this car's pace the clock gives "
                f"{laps}. If {rules.laps} is right, fit the car. If not, {_WORK_OUT_AGAIN.lower()}"
            )
    elif rules.time_cap_s and (rules.laps - 1) * rules.typical_lap_s > rules.time_cap_s:
        yield Finding(
            f"The time cap of {rules.time_cap_s / 60:g} minutes ends the race before its "
            f"{rules.laps} laps are run. Check the two against the bulletin."
        )


def _energy(rules: Rules, pace: RacePace, lap: OptimalLap | None) -> Iterator[Finding]:
    even_kwh, flat_out, boost = pace.even_kwh(rules.laps), pace.flat_out, rules.pit_boost
    most_kwh = rules.energy_kwh + (max(option.kwh for option in boost.options) if boost else 0.0)
    attack_laps = rules.attack.count * (rules.usual_attack_laps + 1 - rules.attack.zone)
    attacks_kwh = attack_laps * (pace.attacking.energy_kwh - flat_out.energy_kwh)
    flat_out_kwh = rules.laps * flat_out.energy_kwh + attacks_kwh
    exempt_laps = 2 + bool(boost)
    split = f"{rules.laps} laps leave {even_kwh:.2f} kWh for each"
    remedy = "Check the race's length, the allowance and the circuit's length, or fit the car."
    if lap is None:
        yield Finding(
            f"The race cannot be finished: {split}, which is too little to get round. {remedy}",
            refused=True,
        )
    elif rules.min_lap_kwh * (rules.laps - exempt_laps) >= most_kwh:
        yield Finding(
            f"The race cannot be finished: {split}, but a lap is charged at least "
            f"{rules.min_lap_kwh:g} kWh. Lower that minimum, or check the laps and the allowance.",
            refused=True,
        )
    elif (slower := lap.lap_time_s / flat_out.lap_time_s) > _HEAVY_SAVING:
        absurd = slower > _ABSURD_SAVING
        yield Finding(
            f"The race needs {'absurd' if absurd else 'very heavy'} saving: {split}, which makes "
            f"a lap {slower - 1:.0%} slower than flat out. {remedy}",
            refused=absurd,
        )
    elif flat_out_kwh <= rules.laps * even_kwh:
        yield Finding(
            f"The race needs no saving: {rules.laps} laps flat out use {flat_out_kwh:.1f} kWh of "
            f"the {rules.laps * even_kwh:.1f} that there are, so every call would be flat out "
            f"unless the battery is hot. {remedy}"
        )
    elif slower < _SLIGHT_SAVING:
        yield Finding(
            f"The race needs next to no saving: {split}, which costs only "
            f"{lap.lap_time_s - flat_out.lap_time_s:.2f} s a lap against flat out. {remedy}"
        )


def _attacks(event: Event) -> Iterator[Finding]:
    rules, car = event.rules, event.car
    attack = rules.attack
    if not attack.count:
        return
    orders = {order for split in attack.splits_s for order in permutations(split)}
    needed = min(_last_attack_lap(rules, order) for order in orders or {(0.0,) * attack.count})
    if needed > rules.laps:
        yield Finding(
            f"The attacks do not fit in the race: taken as early as the rules allow, they need "
            f"{needed} laps, and it has {rules.laps}. Check their number, their length and the "
            "first lap for them.",
            refused=True,
        )
    if car.attack_power_kw <= car.race_power_kw:
        yield Finding(
            f"Attack mode gains nothing: its power is {car.attack_power_kw:g} kW, and the race's "
            f"is {car.race_power_kw:g} kW. Check the two power limits."
        )


def _last_attack_lap(rules: Rules, times_s: tuple[float, ...]) -> int:
    """The shortest race that has room for attacks of these times."""
    activation, free = 0, rules.attack.first_lap
    for attack_s in times_s:
        activation = free
        while activation in rules.attack.barred_laps:
            activation += 1
        free = activation + 1 + math.ceil(rules.attack_laps(attack_s))
    return activation if rules.attack.may_overrun_flag else free - 1


def _pit_boost(rules: Rules, pace: RacePace, lap: OptimalLap) -> Iterator[Finding]:
    if not rules.pit_boost:
        return
    low_kwh, high_kwh = rules.pit_boost.window_kwh(rules.energy_kwh)
    window = f"The Pit Boost window, from {high_kwh:.1f} down to {low_kwh:.1f} kWh left,"

    def arrivals_kwh(lap_kwh: float) -> np.ndarray:
        """The energy left at the end of each lap on which the car could stop."""
        return rules.energy_kwh - rules.start.extra_kwh - lap_kwh * np.arange(1, rules.laps)

    even_kwh = arrivals_kwh(lap.energy_kwh)
    if not (arrivals_kwh(pace.attacking.energy_kwh) <= high_kwh).any():
        yield Finding(
            f"{window} is never reached: even flat out, the car has more than that until the "
            "last lap. Check the window, the race's length and the allowance.",
            refused=True,
        )
    elif not (arrivals_kwh(LEAST_EPL_SHARE * lap.energy_kwh) >= low_kwh).any():
        yield Finding(
            f"{window} is never reached: it has closed by the end of the first lap. "
            "Check the window.",
            refused=True,
        )
    elif not ((low_kwh <= even_kwh) & (even_kwh <= high_kwh)).any():
        yield Finding(
            f"{window} is missed at an even pace: no lap ends inside it. Check the window."
        )


def _pace_figures(event: Event, lap: OptimalLap) -> Iterator[Finding]:
    rules, ranges = event.rules, event.ranges
    low_kwh, high_kwh = ranges.epl_kwh
    even_kwh = round(lap.energy_kwh, 2)  # as the range is
    if not low_kwh / _ROOM_TO_SAVE <= even_kwh <= high_kwh:
        outside = lap.epl_kwh < low_kwh or even_kwh > high_kwh
        yield Finding(
            f"The EPL range, {low_kwh:g} to {high_kwh:g} kWh, "
            f"{'does not cover' if outside else 'leaves little room to save below'} the "
            f"{even_kwh:.2f} kWh of an even lap. {_WORK_OUT_AGAIN}",
            refused=outside,
        )
    if abs(rules.typical_lap_s / lap.lap_time_s - 1) > _STALE_LAP_SHARE:
        yield Finding(
            f"The typical lap is given as {clock(rules.typical_lap_s, 1)}, but this car takes "
            f"{clock(lap.lap_time_s, 1)}. If the given time is the real one, fit the car. "
            f"If not, {_WORK_OUT_AGAIN.lower()}"
        )
    if rules.neutralisation.lap_s < lap.lap_time_s:
        yield Finding(
            f"A lap behind the safety car is given as {clock(rules.neutralisation.lap_s, 0)}, "
            "which is quicker than a racing lap. Give a longer time for it."
        )
    if rules.battery_limit_c > ranges.battery_c[1]:
        yield Finding(
            f"The battery's temperature range ends at {ranges.battery_c[1]:g} °C, below its limit "
            f"of {rules.battery_limit_c:g} °C. {_WORK_OUT_AGAIN}"
        )


def _heat(event: Event, pace: RacePace, even: OptimalLap) -> Iterator[Finding]:
    rules, grid = event.rules, event.grid
    gentlest = pace.lap(LEAST_EPL_SHARE * even.energy_kwh, event.ranges.q_mode[1])
    if gentlest is None:
        return
    battery_c, ambient_c = np.array([grid.battery_c]), np.array([grid.ambient_c])
    for laps_done in range(rules.laps):
        energy_kwh = np.array([rules.energy_kwh - laps_done * gentlest.energy_kwh])
        battery_c += temperature_rise_c(event, gentlest, energy_kwh, battery_c, ambient_c)
        if battery_c[0] > rules.battery_limit_c:
            yield Finding(
                f"The battery overheats whatever is done: from {grid.battery_c:g} °C on the grid "
                f"in air of {grid.ambient_c:g} °C, it passes its limit of "
                f"{rules.battery_limit_c:g} °C on lap {laps_done + 1}, even on "
                f"{LEAST_EPL_SHARE:.0%} of the energy in the top Q mode. Check the limit, those "
                "two temperatures and the battery's figures.",
                refused=True,
            )
            return

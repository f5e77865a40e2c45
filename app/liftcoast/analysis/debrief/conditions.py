"""What a past race was like for any strategy: its length, its flags, its deductions and its car."""

from collections.abc import Sequence
from statistics import fmean, mode
from typing import NamedTuple

from liftcoast.analysis.debrief.car import car_differences
from liftcoast.analysis.debrief.laps import DrivenLap
from liftcoast.event.rules import Rules
from liftcoast.facts.settings import Settings
from liftcoast.pitwall.advice import Advice
from liftcoast.planning.planner import Planner
from liftcoast.simulation.car import CarOffsets
from liftcoast.simulation.lap import Action, RaceState, step, stop_cost_share


class NeutralLap(NamedTuple):
    """A lap that was not raced. It takes the same time and energy whatever the strategy."""

    share: float
    time_s: float
    """Without any stop."""
    used_kwh: float
    heating_c: float
    """Before cooling."""


class Conditions(NamedTuple):
    """Every race that a debrief compares is driven under these."""

    planner: Planner
    """For the car as the whole race showed it."""
    grid: RaceState
    neutral_laps: dict[int, NeutralLap]
    deducted_kwh: dict[int, float]
    """By the lap at whose end it was taken away."""
    slower_s: dict[int, float]
    """By lap: what the other weather added to the car's pace."""

    @property
    def rules(self) -> Rules:
        return self.planner.rules

    @property
    def laps(self) -> int:
        return int(self.grid.laps_left)

    def drive(self, state: RaceState, action: Action) -> RaceState:
        lap, car = int(state.laps_done) + 1, self.planner.car
        neutral = self.neutral_laps.get(lap)
        after = step(car, self.rules, state, action, neutral.share if neutral else 0.0)
        if neutral:
            boost = self.rules.pit_boost
            after = after._replace(
                energy_kwh=state.energy_kwh - neutral.used_kwh + action.boost_kwh,
                battery_c=state.battery_c
                + neutral.heating_c
                - car.cooling_share * (state.battery_c - state.ambient_c)
                + (boost.heat_c_per_kwh * action.boost_kwh if boost else 0.0),
                race_time_s=state.race_time_s
                + neutral.time_s
                + action.pit_loss_s * stop_cost_share(self.rules, neutral.share),
            )
        after = after._replace(
            energy_kwh=after.energy_kwh - self.deducted_kwh.get(lap, 0.0),
            race_time_s=after.race_time_s + self.slower_s.get(lap, 0.0) * (not neutral),
        )
        return RaceState(*map(float, after))


def race_conditions(advice: Advice, laps: Sequence[DrivenLap]) -> Conditions:
    """`advice` is the last. The laps that an unfinished race has left are taken to be green."""
    history = advice.history
    grid, last = history[0], history[-1]
    usual = mode((lap.before.settings.wet, lap.before.settings.tow_pct) for lap in laps)
    settings = Settings(wet=usual[0], tow_pct=usual[1])
    cars = [car_differences(history, wet) for wet in (False, True)]
    car = cars[settings.wet]
    offsets = CarOffsets(
        car.pace_s.value, car.heat_scale.value, car.cooling_scale.value, settings.tow_pct / 100
    )
    planner = Planner(advice.planner.bundle, settings.in_weather(last.rules), offsets)
    rules = planner.rules
    start = RaceState(
        laps_left=max(advice.count.likeliest, last.lap),
        energy_kwh=grid.energy.estimate_kwh + rules.energy_kwh - grid.rules.energy_kwh,
        battery_c=grid.battery_c,
        ambient_c=fmean(lap.after.ambient_c for lap in laps),
        attacks_left=rules.attack.count,
        boost_due=float(rules.pit_boost is not None),
    )
    neutral_laps = {lap.lap: _neutral_lap(planner, start, lap) for lap in laps if lap.neutral}
    deducted_kwh = {lap.lap: lap.after.deducted_kwh - lap.before.deducted_kwh for lap in laps}
    # A ruling that was told apart from any lap belongs to the last neutralisation.
    deducted_kwh[max(neutral_laps, default=last.lap)] += advice.deducted_kwh - last.deducted_kwh
    slower_s = {
        lap.lap: cars[lap.before.settings.wet].pace_s.value - offsets.pace_s for lap in laps
    }
    return Conditions(planner, start, neutral_laps, deducted_kwh, slower_s)


def driven_action(rules: Rules, lap: DrivenLap) -> Action:
    boost, attack = rules.pit_boost, lap.attack
    action = Action(
        lap.used_kwh,
        lap.after.driven.q_mode,
        float(attack is not None),
        rules.attack_laps(attack.seconds) if attack else 0.0,
    )
    if not (boost and lap.boost_kwh):
        return action
    option = min(boost.options, key=lambda option: abs(option.kwh - lap.boost_kwh))
    return action._replace(boost_kwh=lap.boost_kwh, pit_loss_s=boost.loss_s(option))


def _neutral_lap(planner: Planner, grid: RaceState, lap: DrivenLap) -> NeutralLap:
    rules, before, after = planner.rules, lap.before, lap.after
    action, boost = driven_action(rules, lap), rules.pit_boost
    stop_s = action.pit_loss_s * stop_cost_share(rules, lap.neutral)
    own_s = after.report.lap_time
    return NeutralLap(
        lap.neutral,
        own_s - stop_s if own_s else after.clock.lap_times_s[-1],
        lap.used_kwh,
        after.battery_c
        - before.battery_c
        + planner.car.cooling_share * (before.battery_c - grid.ambient_c)
        - (boost.heat_c_per_kwh * lap.boost_kwh if boost else 0.0),
    )

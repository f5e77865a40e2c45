"""All that goes wrong in one race, drawn from its seed and the same for every caller.

Every rate is an estimate. docs/gauntlet.md lists them, and changes with them.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from liftcoast_training.benchmarks.gauntlet.rules import Event, Rules

Flag = Literal["green", "sc", "fcy", "red"]

MOST_LAPS = 120
SCATTER = 0.01
"""The standard deviation of a lap's energy about the driver's habit, as a share of the target."""
MOST_SCATTER = 3 * SCATTER
_INCIDENTS_A_RACE = 1.2
_QUIET_LAPS = 0.5
_ENERGY_STEPS = (("kwh", 0.01), ("kwh", 0.1), ("pct", 0.1), ("pct", 1.0))
_ENERGY_STEP_CHANCES = 0.4, 0.15, 0.25, 0.2


class Phase(NamedTuple):
    """A flag, from a distance into the race. Under a red flag the cars stand still."""

    flag: Flag
    from_laps: float
    duration_s: float
    keyed_after_s: float


class Incident(NamedTuple):
    phases: tuple[Phase, ...]
    """The last is the green flag of the restart."""
    ruled_after_s: float
    one_lap_more: bool


class LapTroubles(NamedTuple):
    scatter: float = 0.0
    time_noise_s: float = 0.0
    leader_noise_s: float = 0.0
    battery_noise_c: float = 0.0
    radio_missed: bool = False
    confirmed: bool = True


@dataclass(frozen=True)
class Troubles:
    """The defaults are the modelled car, a perfect driver and a race without a flag."""

    ambient_c: float
    laps: tuple[LapTroubles, ...] = field(default=(LapTroubles(),) * MOST_LAPS, repr=False)
    ambient_drift_c: float = 0.0
    heat_scale: float = 1.0
    cooling_scale: float = 1.0
    pace_s: float = 0.0
    driver_bias: float = 0.0
    leader_advantage: float = 0.005
    energy_step: tuple[str, float] = _ENERGY_STEPS[0]
    battery_step_c: float = 0.1
    records_target: bool = True
    missed_attacks: tuple[int, ...] = ()
    """Which of the driver's tries at the zone fail, counted from 0."""
    misses_first_stop: bool = False
    incidents: tuple[Incident, ...] = ()

    def ambient_on(self, lap: int, rules: Rules) -> float:
        return self.ambient_c + self.ambient_drift_c * min(lap / rules.laps, 1.0)

    def with_prompt_keys(self) -> "Troubles":
        incidents = tuple(
            incident._replace(phases=tuple(p._replace(keyed_after_s=0.0) for p in incident.phases))
            for incident in self.incidents
        )
        return replace(self, incidents=incidents)


def draw_troubles(event: Event, seed: int) -> Troubles:
    car, people, laps, flags = np.random.default_rng(seed).spawn(4)
    diligence = people.uniform(0.2, 0.9)
    by_lap = (
        np.clip(laps.normal(0, SCATTER, MOST_LAPS), -MOST_SCATTER, MOST_SCATTER),
        laps.normal(0, 0.15, MOST_LAPS),
        laps.normal(0, 0.25, MOST_LAPS),
        laps.normal(0, 0.1, MOST_LAPS),
        laps.random(MOST_LAPS) < 0.05,
        laps.random(MOST_LAPS) < diligence,
    )
    return Troubles(
        ambient_c=round(event.grid.ambient_c + car.uniform(-5, 5), 1),
        laps=tuple(map(LapTroubles, *(column.tolist() for column in by_lap))),
        ambient_drift_c=car.uniform(-2, 2),
        heat_scale=car.uniform(0.92, 1.25),
        cooling_scale=car.uniform(0.85, 1.15),
        pace_s=car.uniform(-0.5, 0.5),
        leader_advantage=car.uniform(0.003, 0.012),
        driver_bias=people.uniform(-0.01, 0.03),
        energy_step=_ENERGY_STEPS[people.choice(len(_ENERGY_STEPS), p=_ENERGY_STEP_CHANCES)],
        battery_step_c=1.0 if people.random() < 0.2 else 0.1,
        records_target=people.random() < 0.5,
        missed_attacks=tuple(np.flatnonzero(people.random(8) < 0.05).tolist()),
        misses_first_stop=people.random() < 0.04,
        incidents=_incidents(event.rules, flags),
    )


def noise_alone(ambient_c: float, seed: int) -> Troubles:
    """The modelled car in a clean race, with 0.1 °C of noise on its temperature readings."""
    noise_c = np.random.default_rng(seed).normal(0, 0.1, MOST_LAPS).tolist()
    return Troubles(ambient_c, tuple(LapTroubles(battery_noise_c=each) for each in noise_c))


def _incidents(rules: Rules, random: Generator) -> tuple[Incident, ...]:
    """They are drawn past the scheduled distance too, since laps may be added."""
    span_laps = rules.laps + rules.neutralisation.most_added_laps
    count = random.poisson(_INCIDENTS_A_RACE * span_laps / rules.laps)
    incidents: list[Incident] = []
    for from_laps in sorted(random.uniform(0.05, span_laps, count).tolist()):
        if not incidents or from_laps > incidents[-1].phases[-1].from_laps + _QUIET_LAPS:
            phases = _phases(rules.neutralisation.lap_s, from_laps, random)
            incidents.append(Incident(phases, random.uniform(20, 150), random.random() < 0.15))
    return tuple(incidents)


def _phases(neutral_lap_s: float, from_laps: float, random: Generator) -> tuple[Phase, ...]:
    phases: list[Phase] = []

    def show(flag: Flag, to_laps: float, stoppage_s: float = 0.0) -> None:
        nonlocal from_laps
        late_s = random.uniform(8, 20) if random.random() < 0.1 else random.uniform(1, 6)
        duration_s = (to_laps - from_laps) * neutral_lap_s + stoppage_s
        phases.append(Phase(flag, from_laps, duration_s, late_s))
        from_laps = to_laps

    kind = random.choice(["sc", "fcy", "red"], p=[0.55, 0.37, 0.08])
    if kind == "fcy":
        show("fcy", from_laps + random.uniform(25, 120) / neutral_lap_s)
    elif kind == "sc":
        show("sc", math.ceil(from_laps) + int(random.choice([1, 2, 3], p=[0.5, 0.35, 0.15])))
    else:
        if random.random() < 0.5:
            show("sc", from_laps + random.uniform(0.3, 1.5))
        show("red", from_laps, random.uniform(300, 1800))
        show("sc", math.ceil(from_laps + 0.5))
    show("green", from_laps)
    return tuple(phases)

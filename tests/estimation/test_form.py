"""Pace, passing and hidden energy, against simulated races whose truth is known and against Berlin."""

import csv

import numpy as np
import pytest
from msgspec.structs import replace

from liftcoast.estimation.field import read_field
from liftcoast.estimation.form import read_pace, with_todays_passing
from liftcoast.event.field import FieldFigures
from liftcoast.facts.standing import StandingFacts
from liftcoast.facts.timing import Crossing
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator
from liftcoast_training.field.measures import simulated_charts

LUCK = Luck(5, 8)


def simulated(bundle, figures):
    simulator = Simulator(bundle, replace(bundle.event.rules, field=figures))
    return simulator, simulated_charts(simulator, LUCK, np.zeros(0, bool))


@pytest.mark.parametrize("margin_s", [0.1, 0.6, 1.4])
def test_the_ease_of_passing_is_learned_from_the_race(bundles, margin_s):
    prior = FieldFigures()
    _, charts = simulated(bundles("berlin-2024"), replace(prior, pass_margin_s=margin_s))
    learned = [with_todays_passing(prior, chart) for chart in charts]
    assert np.mean([figures.pass_margin_s for figures in learned]) == pytest.approx(
        margin_s, abs=0.3
    )
    assert all(figures.error.pass_margin_s < prior.error.pass_margin_s for figures in learned)


def test_pace_is_read_within_its_error(bundles):
    simulator, charts = simulated(
        bundles("berlin-2024"), FieldFigures(pace_spread_s=0.5, retire_share=0)
    )
    read = [read_pace(chart.before(1400), 0.5, 0.4) for chart in charts]
    true_s = simulator.grid(LUCK).pace_s
    off_s = [
        pace.seconds - (own_s - own_s.mean()) for pace, own_s in zip(read, true_s, strict=True)
    ]
    assert np.std(off_s) < 0.6 * true_s.std()
    assert 0.6 < np.std(off_s / np.array([pace.error_s for pace in read])) < 1.5


def test_berlins_hidden_energy_scatters_by_its_error_and_is_within_two_points(
    bundles, reference_data
):
    def rows(name):
        return list(
            csv.DictReader((reference_data / "berlin_2024" / name).read_text().splitlines())
        )

    rules = bundles("berlin-2024").event.rules
    laps = [r for r in rows("laps.csv") if int(r["lap"]) <= 21]
    facts = StandingFacts(
        Crossing(car=r["car"], lap=int(r["lap"]), at_s=float(r["elapsed"])) for r in laps
    )
    field = read_field(facts, rules, race_laps=40)
    shown = {
        (r["race_time_s"], r["car"]): float(r["pct_remaining"])
        for r in rows("energy_snapshots.csv")
    }
    off = []
    for car in (car for car in field.cars if car.running):
        true_pct = np.interp(
            car.laps.last_s + 4.24, [1449, 1500], [shown[at, car.car] for at in ("1449", "1500")]
        )
        off.append(
            (car.energy_kwh.value - true_pct / 100 * rules.energy_kwh) / car.energy_error_kwh
        )
    assert 0.5 < np.std(off) < 1.5
    assert abs(np.mean(off)) * car.energy_error_kwh < 0.02 * rules.energy_kwh

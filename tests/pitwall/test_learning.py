import numpy as np
import pytest
from msgspec.structs import replace

from liftcoast.analysis.practice import fit_lap_log
from liftcoast.pitwall.briefing import brief
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.race import Race
from liftcoast_training.lapsim.battery import temperature_rise_c
from liftcoast_training.lapsim.optimal_lap import LapSolver


@pytest.fixture(scope="module")
def entries(paper):
    """From the lap simulator: 6 % more resistance, 0.4 s slower, and 0.02 kWh over each target."""
    event = replace(
        paper.event,
        battery=replace(
            paper.event.battery, resistance_ohm=1.06 * paper.event.battery.resistance_ohm
        ),
    )
    lap = LapSolver(event, paper.line).solve(1.52, 1, 2.0)
    found, energy_kwh, battery_c = [Entry(lap=0)], 52.0, 20.0
    for number in range(1, 21):
        battery_c += temperature_rise_c(event, lap, *np.array([[energy_kwh], [battery_c], [30]]))[0]
        energy_kwh -= 1.52
        readings = {"energy_kwh": round(energy_kwh, 2), "battery_c": round(battery_c, 1)}
        found.append(
            Entry(
                lap=number,
                **readings,
                lap_time=lap.lap_time_s + 0.4,
                target_kwh=1.5,
                q_mode=2,
                attack=False,
            )
        )
    return found


def learned(paper, entries, changes_by_lap):
    edited = [replace(entry, changes=changes_by_lap.get(entry.lap, {})) for entry in entries]
    return Race(paper).follow(edited)[-1].to_json()["learned"]


def test_it_finds_the_car_and_the_driver(paper, entries):
    fit = fit_lap_log(paper, entries)
    assert fit.figures["pace_s"] == pytest.approx(0.4, abs=0.01)
    assert fit.figures["heat_scale"] == pytest.approx(1.06, abs=0.015)
    assert fit.figures["cooling_scale"] == pytest.approx(1, abs=0.1)
    assert fit.figures["bias_kwh"] == pytest.approx(0.02, abs=0.005)
    assert all(residuals.rms < 0.06 for residuals in fit.residuals)


def test_the_call_allows_for_the_driver_and_the_band_narrows(paper, entries):
    history = Race(paper).follow(entries)
    assert history[-1].plan.call.epl_kwh - history[-1].call.epl_kwh == pytest.approx(
        0.016, abs=1e-3
    )
    assert brief(history).battery_band_c[9] < brief(history[:1]).battery_band_c[9] / 2


@pytest.mark.parametrize(
    "changes",
    [
        {0: {"frozen": True}},
        {20: {"resets": 1}},
        {20: {"wet": True}},
        {0: {"wet": True}, 20: {"wet": False}},
    ],
)
def test_freezing_resetting_and_the_wet_switch_keep_it_out(paper, entries, changes):
    assert list(learned(paper, entries, changes).values()) == [0, 1, 1, 0]


def test_dry_figures_come_back_after_the_wet(paper, entries):
    assert learned(paper, entries, {10: {"wet": True}, 20: {"wet": False}}) == learned(
        paper, entries[:11], {}
    )


def test_a_tow_is_not_mistaken_for_pace(paper, entries):
    free_s, towed_s = (
        float(paper.surrogate(kwh, 1, 2, 30, 40, 30).lap_time_s) for kwh in (1.52, 1.52 / 0.95)
    )
    assert learned(paper, entries, {0: {"tow_pct": 5}})["pace_s"] == pytest.approx(
        0.4 + free_s - towed_s, abs=0.01
    )

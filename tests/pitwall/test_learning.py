import numpy as np
import pytest
from msgspec.structs import replace

from liftcoast.analysis.practice import fit_lap_log
from liftcoast.facts.kinds import row_facts
from liftcoast.feeds.lap_log import LoggedLap
from liftcoast.pitwall.briefing import brief
from liftcoast.pitwall.past_race import PastRace
from liftcoast.pitwall.race import Race
from liftcoast.reports.call import call_json
from liftcoast_training.lapsim.battery import temperature_rise_c
from liftcoast_training.lapsim.optimal_lap import LapSolver


@pytest.fixture(scope="module")
def rows(paper):
    """From the lap simulator: 6 % more resistance, 0.4 s slower, and 0.02 kWh over each target."""
    event = replace(
        paper.event,
        battery=replace(
            paper.event.battery, resistance_ohm=1.06 * paper.event.battery.resistance_ohm
        ),
    )
    lap = LapSolver(event, paper.line).solve(1.52, 1, 2.0)
    found, energy_kwh, battery_c = [{"lap": 0}], 52.0, 20.0
    for number in range(1, 21):
        battery_c += temperature_rise_c(event, lap, *np.array([[energy_kwh], [battery_c], [30]]))[0]
        energy_kwh -= 1.52
        readings = {"energy_kwh": round(energy_kwh, 2), "battery_c": round(battery_c, 1)}
        found.append(
            dict(
                lap=number,
                **readings,
                lap_time=lap.lap_time_s + 0.4,
                target_kwh=1.5,
                q_mode=2,
                attack=False,
            )
        )
    return found


def told(paper, rows, changes_by_lap=None):
    race = Race(paper)
    for row in rows:
        race.tell(*row_facts(row | {"changes": (changes_by_lap or {}).get(row["lap"], {})}))
    return race.advice()


def learned(paper, rows, changes_by_lap):
    return call_json(told(paper, rows, changes_by_lap))["learned"]


def test_it_finds_the_car_and_the_driver(paper, rows):
    fit = fit_lap_log(PastRace(paper, [LoggedLap(row["lap"], row_facts(row)) for row in rows]))
    assert fit.figures["pace_s"] == pytest.approx(0.4, abs=0.01)
    assert fit.figures["heat_scale"] == pytest.approx(1.06, abs=0.015)
    assert fit.figures["cooling_scale"] == pytest.approx(1, abs=0.1)
    assert fit.figures["bias_kwh"] == pytest.approx(0.02, abs=0.005)
    assert all(residuals.rms < 0.06 for residuals in fit.residuals)


def test_the_call_allows_for_the_driver_and_the_band_narrows(paper, rows):
    last, grid = told(paper, rows), told(paper, rows[:1])
    assert last.plan.call.epl_kwh - last.call.epl_kwh == pytest.approx(0.02, abs=0.003)
    assert brief(last).battery_band_c[9] < brief(grid).battery_band_c[9] / 2


def test_a_bias_that_no_target_confirms_goes_into_the_reserve_and_not_the_call(driver):
    thirsty = driver("berlin-2024").follow(lambda said: said["lap"] == 20, over=0.03)
    assert thirsty.said["learned"]["bias_kwh"] == 0
    assert thirsty.advice.plan.request.margins.reserve_kwh == pytest.approx(0.05 + 0.03, abs=0.006)


@pytest.mark.parametrize("event", ["marrakesh-2020", "berlin-2024", "monaco-gen4"])
@pytest.mark.parametrize("over", [0.024, 0.03])
def test_a_thirsty_driver_on_whole_percent_readings_reaches_the_flag(driver, event, over):
    log = driver(event, {"energy_only": True})
    allowance_kwh = left_kwh = log.race.rules.energy_kwh
    while call := log.said["call"]:
        left_kwh += call.get("boost_kwh", 0) - (1 + over) * call["epl_kwh"]
        log.laps(
            1,
            0,
            log.race.rules.typical_lap_s,
            energy_kwh=None,
            energy_pct=max(round(100 * left_kwh / allowance_kwh), 0),
        )
    assert 0 < left_kwh < 0.5


def test_the_temperature_is_known_better_than_its_readings(paper, rows):
    noise_c = np.random.default_rng(1).normal(0, 0.1, len(rows))
    noisy = [
        row | {"battery_c": row["battery_c"] + c} for row, c in zip(rows[1:], noise_c, strict=False)
    ]
    filtered = [now.battery_c for now in told(paper, noisy).history[6:]]
    errors_c = np.subtract(filtered, [row["battery_c"] for row in rows[6:]])
    assert np.sqrt(np.mean(errors_c**2)) < 0.8 * np.sqrt(np.mean(noise_c[5:20] ** 2))


def test_a_battery_that_cooled_under_a_red_flag_is_believed(timed):
    log = timed().laps(10, battery_c=None).laps(battery_c=38.0)
    log.laps(1, 0.5, 1500, flag="red", battery_c=28.5)
    assert log.advice.situation.battery_c == 28.5 and not log.advice.situation.doubts


@pytest.mark.parametrize(
    "changes",
    [
        {0: {"frozen": True}},
        {20: {"resets": 1}},
        {20: {"wet": True}},
        {0: {"wet": True}, 20: {"wet": False}},
    ],
)
def test_freezing_resetting_and_the_wet_switch_keep_it_out(paper, rows, changes):
    assert list(learned(paper, rows, changes).values()) == [0, 1, 1, 0]


def test_dry_figures_come_back_after_the_wet(paper, rows):
    assert learned(paper, rows, {10: {"wet": True}, 20: {"wet": False}}) == learned(
        paper, rows[:11], {}
    )


def test_a_tow_is_not_mistaken_for_pace(paper, rows):
    free_s, towed_s = (
        float(paper.surrogate(kwh, 1, 2, 30, 40, 30).lap_time_s) for kwh in (1.52, 1.52 / 0.95)
    )
    assert learned(paper, rows, {0: {"tow_pct": 5}})["pace_s"] == pytest.approx(
        0.4 + free_s - towed_s, abs=0.01
    )

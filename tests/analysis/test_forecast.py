"""The forecast of every car's place, from a timing file and from a live race."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftcoast import api, cli
from liftcoast.analysis.forecast import forecast
from liftcoast.estimation.lap_chart import LapChart
from liftcoast.facts.timing import Crossing

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
CARS = ["1", "007", "7", "4", "5", "6", "8", "9"]


def race(laps, stops=None, out=None, marked=True):
    """Laps of 70 s with the cars 3 s apart. A stop costs 60 s on the lap after `stops[car]`."""
    stops, out = stops or {}, out or {}
    return [
        Crossing(
            car=car,
            lap=lap,
            at_s=70.0 * lap + 3 * place + 60 * (lap > stops.get(car, 99)),
            pit=marked and lap == stops.get(car),
        )
        for lap in range(1, laps + 1)
        for place, car in enumerate(CARS)
        if lap <= out.get(car, laps)
    ]


def run(capsys, folder, crossings, *options):
    rows = [f"{c.car};{c.lap};;{c.at_s};{'B' * c.pit}" for c in crossings]
    path = folder / "race.csv"
    path.write_text(
        "\n".join(["NUMBER;LAP_NUMBER;LAP_TIME;ELAPSED;CROSSING_FINISH_LINE_IN_PIT", *rows])
    )
    return cli.main(["forecast", str(path), *options]), capsys.readouterr()


def test_the_command_needs_no_event_and_agrees_with_a_live_race(capsys, tmp_path):
    crossings = race(12)
    status, printed = run(capsys, tmp_path, crossings, "--laps", "38", "--json")
    said = json.loads(printed.out)
    assert (status, said["lap"]) == (0, 12)
    assert [(car["car"], car["position"]) for car in said["cars"]] == list(
        zip(CARS, range(1, 9), strict=True)
    )
    assert (
        run(capsys, tmp_path, crossings[::-1], "--event", "berlin-2024", "--json")[1].out
        == printed.out
    )
    live = api.Race("berlin-2024", cars=["7"])
    assert live.forecast() == {"lap": 0, "cars": []}
    for c in crossings:
        live.tell({"kind": "crossing", "car": c.car, "lap": c.lap, "at_s": c.at_s})
    assert live.forecast() == said
    live.tell({"kind": "retired", "car": "1", "lap": 12})
    assert live.forecast()["cars"][0]["finish"][-1] > 0.95
    assert "Podium" in run(capsys, tmp_path, crossings, "--laps", "38")[1].out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "--laps or --event"),
        (("--laps", "5"), "has done 12"),
        (("--laps", "30", "--stops", "2"), "--stops"),
    ],
)
def test_bad_options_name_their_cause(capsys, tmp_path, options, cause):
    status, printed = run(capsys, tmp_path, race(12), *options)
    assert status == 2 and cause in printed.err


def test_retired_cars_rank_by_the_laps_that_they_completed():
    found = forecast(LapChart.of(race(20, out={"1": 3, "9": 9})), 30, 0)
    assert (found.car("1").finish[7], found.car("9").finish[6]) == (1, 1)


def test_after_the_flag_the_order_is_certain():
    found = forecast(LapChart.of(race(20, out={"007": 19})).before(1420), 20, 0)
    assert [found.car(car).finish[place] for place, car in enumerate(["1", "7", "4"])] == [1, 1, 1]


@pytest.mark.parametrize("marked", [True, False])
def test_a_car_that_has_stopped_is_ahead_of_those_that_owe_a_stop(marked):
    chart = LapChart.of(race(17, stops={"1": 15, "007": 15}, marked=marked))
    assert chart.position[chart.cars.index("1")] == 7
    assert forecast(chart, 32, 1).car("1").chance_of_top(4) > 0.5
    assert forecast(chart, 32, 0).car("1").chance_of_top(4) < 0.25


def test_the_leader_grows_surer_as_the_laps_run_out():
    wins = [forecast(LapChart.of(race(laps)), 30, 0).car("1").finish[0] for laps in (3, 15, 29)]
    assert wins == sorted(wins) and wins[0] < 0.6 < 0.9 < wins[-1]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.dictionaries(
        st.tuples(st.sampled_from(CARS), st.integers(1, 12)),
        st.tuples(st.floats(0, 2000), st.booleans(), st.booleans()),
        min_size=1,
        max_size=60,
    ),
    st.integers(1, 14),
    st.integers(0, 1),
)
def test_any_timing_gives_each_car_one_place_and_each_place_one_car(seen, laps, stops):
    chart = LapChart.of(
        Crossing(car=car, lap=lap, at_s=at_s, pit=pit, attack=attack)
        for (car, lap), (at_s, pit, attack) in seen.items()
    )
    finish = np.array([car.finish for car in forecast(chart, laps, stops).cars])
    assert finish.sum(axis=0) == pytest.approx(1) and finish.sum(axis=1) == pytest.approx(1)

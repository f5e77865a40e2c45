from itertools import accumulate

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from liftcoast.analysis.practice import fit_ambient, fit_pace, fit_timing
from liftcoast.analysis.steady_laps import car_pace, field_pace
from liftcoast.errors import InputError
from liftcoast.feeds.timing import read_timing, read_weather

HEADER = "NUMBER;LAP_NUMBER;LAP_TIME;ELAPSED"
RACE_S = [88.2, *[82.7] * 13]


def lap_analysis(cars):
    rows = [
        f"{car};{lap};{lap_s:.3f};{elapsed_s:.3f}"
        for car, laps_s in cars.items()
        for lap, (lap_s, elapsed_s) in enumerate(zip(laps_s, accumulate(laps_s), strict=True), 1)
    ]
    return "\n".join([HEADER, *rows])


@pytest.fixture
def session(write):
    return lambda cars: read_timing(write(lap_analysis(cars)))


def test_a_cars_number_is_text(session):
    timing = session({"7": [88, 83], "007": [89], "#8": [90], "9.0": [91]})
    assert list(timing.cars) == ["7", "007", "8", "9"]
    assert [len(timing.laps_of(car)) for car in ("#7", "007")] == [2, 1]
    with pytest.raises(InputError, match="one of 7, 007, 8, 9"):
        timing.laps_of("07")


def test_two_sessions_in_one_file_are_refused(write):
    with pytest.raises(InputError, match="line 3: car 7 has two different laps numbered 1"):
        read_timing(write(f"{HEADER}\n7;1;88;88\n7;1;90;90"))


def test_only_a_column_that_al_kamel_does_not_write_is_named(write):
    timing = read_timing(write(f"{HEADER};S1_LARGE; KPH;TEAM;Attack?\n7;1;88;88;30;120;A;1"))
    assert [warning.split(": ")[-1] for warning in timing.warnings] == ["'Attack?'"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 12), st.floats(0.003, 0.997), st.booleans())
def test_a_false_crossing_makes_no_leader_and_gains_no_lap(session, lap, share, neutralised):
    leader_s = [130.0 if neutralised and n == lap else s for n, s in enumerate(RACE_S)]
    true_s = [s + 0.8 for s in leader_s]
    seen_s = [*true_s[:lap], share * true_s[lap], (1 - share) * true_s[lap], *true_s[lap + 1 :]]
    timing = session({"7": leader_s, "8": [s + 0.4 for s in leader_s], "44": seen_s})
    assert len(timing.cars["44"]) == 14 and "car 44" in timing.warnings[0]
    assert [timing.leader_clock_s(n) for n in range(1, 15)] == pytest.approx(
        list(accumulate(leader_s)), abs=0.01
    )


def test_two_false_crossings_and_one_that_ends_the_file(session):
    timing = session({"7": RACE_S[:7], "44": [90, 30, 53.5, 83.5, 60, 23.5, 83.5, 30]})
    assert [lap.lap_time_s for lap in timing.cars["44"].values()] == [90, *[83.5] * 4]


def test_the_first_green_lap_after_a_start_behind_the_safety_car_is_real(session):
    timing = session({"7": [140] * 5 + [83, 83], "8": [141] * 5 + [84], "9": [142] * 5})
    assert [len(laps) for laps in timing.cars.values()] == [7, 6, 5] and not timing.warnings


@pytest.fixture
def timing(root):
    return read_timing(root / "docs/examples/lap_analysis.csv")


@pytest.fixture
def marrakesh(bundles):
    return bundles("marrakesh-2020")


def test_pace_comes_from_steady_laps_alone(timing, marrakesh):
    laps_s = car_pace(timing, "7").laps_s
    assert laps_s == {2: 83.1, 3: 83.3, 8: 83.2}
    model_s = marrakesh.surrogate(1.5, 1, 0, 30, 30, 30).lap_time_s
    assert fit_pace(marrakesh, laps_s, 1.5).figures["pace_s"] == pytest.approx(
        83.2 - model_s, abs=1e-3
    )


@pytest.mark.parametrize("false_s", [69.4, 77.5])
@pytest.mark.parametrize("crossings_agree", [False, True])
def test_one_false_lap_does_not_move_the_pace(write, marrakesh, false_s, crossings_agree):
    text = lap_analysis({"7": RACE_S}).replace("7;8;82.700", f"7;8;{false_s}")
    if crossings_agree:
        text = lap_analysis({"7": [*RACE_S[:7], false_s, *RACE_S[8:]]})
    fit = fit_timing(marrakesh, read_timing(write(text)), "7", None)
    assert fit.figures == fit_pace(marrakesh, {1: 82.7}, None).figures
    assert "car 7: 12 laps, taken as a race run" in fit.basis


@pytest.mark.parametrize(
    "laps_s",
    [
        [120, 77.6],
        [120, 77.5, 105, 77.6, 104, 77.7],
        [120, 77.5, 77.6, 77.7],
        [120, 77.6, 101, 102, 103],
    ],
)
def test_qualifying_is_not_taken_for_race_pace(session, marrakesh, laps_s):
    timing = session({"27": [*(s + 1 for s in laps_s), 199], "2": laps_s})
    fit = fit_timing(marrakesh, timing, None, None)
    assert fit.basis.startswith("car 2, the ") and "qualifying" in fit.basis
    flat_out_s = marrakesh.surrogate(2.2, 3, 0, 52, 30, 30).lap_time_s
    assert fit.figures["pace_s"] == pytest.approx(77.6 - flat_out_s, abs=0.01)


def test_a_race_run_counts_before_the_qualifying_laps_of_the_same_session(session):
    timing = session({"7": [120, 78, 110, 78.1, 110, 78.2, 300, *RACE_S], "8": [120, 77]})
    assert set(field_pace(timing).laps_s.values()) == {82.7}


def test_the_command_says_which_car_it_took(command, root):
    arguments = "practice", "--timing", root / "docs/examples/lap_analysis.csv"
    assert "car 3, the middle of the race runs: 5 laps" in command.text(*arguments)
    assert command.json(*arguments, "--car", 7)[0]["basis"].startswith("car 7: 3 laps")


def test_ambient_is_the_median_reading(root):
    weather = read_weather(root / "docs/examples/weather.csv")
    assert fit_ambient(weather).figures == {"ambient_c": 27.4} and not weather.warnings


def test_real_timing_files_lose_no_lap_and_raise_no_warning(reference_data):
    paths = [*reference_data.glob("races/*.csv"), *reference_data.glob("timing/*")]
    weather = read_weather(paths.pop(["weather" in path.name for path in paths].index(True)))
    assert 14 < min(weather.air_c) < 16 and not weather.warnings
    assert len(paths) == 28
    for path in paths:
        timing = read_timing(path)
        assert sum(map(len, timing.cars.values())) == len(path.read_bytes().splitlines()) - 1
        assert not timing.warnings
        assert bool(field_pace(timing).run_laps) == ("pole" not in path.name)


def test_the_real_super_pole_is_fitted_to_the_pole_lap(reference_data, marrakesh):
    timing = read_timing(reference_data / "timing/marrakesh_2019_super_pole.CSV")
    assert field_pace(timing) == ("2", {2: 77.489}, 0)
    assert "qualifying" in fit_timing(marrakesh, timing, None, None).basis


def test_real_practice_gives_the_pace_of_the_race_that_followed(reference_data, marrakesh):
    practice_s, race_s = (
        fit_timing(marrakesh, read_timing(reference_data / f"timing/{name}"), None, None).figures[
            "pace_s"
        ]
        for name in ("marrakesh_2019_practice.CSV", "marrakesh_2019_race.CSV")
    )
    assert practice_s == pytest.approx(race_s, abs=0.5)

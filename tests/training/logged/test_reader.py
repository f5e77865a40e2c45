"""Made-up runs with known answers, written as loggers write them."""

import csv
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftcoast.errors import InputError
from liftcoast_training.logged import logger_files
from liftcoast_training.logged.reader import read_laps

LAP_S, MEAN_M_S, SWING_M_S = 61.37, 35.0, 15.0
LAP_M = LAP_S * MEAN_M_S
RADIUS_M = LAP_M / (2 * np.pi)
MEAN_KW = 70.0
LAP_KWH = MEAN_KW * LAP_S / 3600
RATE = 3 * 2 * np.pi / LAP_S


def true_speed(time_s):
    return MEAN_M_S + SWING_M_S * np.sin(RATE * time_s + 1)


def made_up(first=-0.4, last=3.3, hz=10.0):
    """A car on a circle, from and to these counts of laps. It is on the line at each whole one."""
    t = np.arange(first * LAP_S, last * LAP_S, 1 / hz)
    s = MEAN_M_S * t - SWING_M_S / RATE * (np.cos(RATE * t + 1) - np.cos(1))
    x, y = RADIUS_M * np.cos(s / RADIUS_M), RADIUS_M * np.sin(s / RADIUS_M)
    return {
        "time_s": t - t[0],
        "distance_m": s - s[0],
        "speed_kmh": 3.6 * true_speed(t),
        "x_m": x,
        "y_m": y,
        "lat": 52 + np.degrees(y / 6_371_000),
        "lon": 13 + np.degrees(x / 6_371_000) / np.cos(np.radians(52)),
        "power_kw": MEAN_KW + 200 * np.cos(RATE * t),
        "energy_used_kwh": 5 + (MEAN_KW * t + 200 / RATE * np.sin(RATE * t)) / 3600,
        "lap": 5 + t // LAP_S,
        "lap_time_s": t % LAP_S,
        "lap_distance_m": s % LAP_M,
    }


def only(run, names):
    return {name: run[name].copy() for name in names.split()}


def cells(columns):
    rows = np.column_stack(list(columns.values()))
    return [["" if np.isnan(value) else f"{value:.10g}" for value in row] for row in rows]


def write(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


@pytest.fixture
def read(tmp_path):
    return lambda columns: read_laps(write(tmp_path / "run.csv", [columns, *cells(columns)]))


def check(laps, numbers, within_s=0.02, within_m_s=0.15):
    assert [lap.number for lap in laps] == list(numbers)
    for lap in laps:
        assert lap.time_s[0] == lap.distance_m[0] == 0
        assert (np.diff(lap.time_s) > 0).all() and (np.diff(lap.distance_m) >= 0).all()
        assert lap.time_s[-1] == pytest.approx(LAP_S, abs=within_s)
        assert lap.distance_m[-1] == pytest.approx(LAP_M, abs=2 + 50 * within_s)
        assert abs(lap.speed_m_s - true_speed(lap.time_s)).max() < within_m_s


def test_the_plain_names(read):
    run = only(made_up(), "time_s distance_m speed_kmh lat lon power_kw energy_used_kwh lap")
    run["gap_s"] = np.where(run["lap"] == 6, 0.8, np.nan)
    laps = read(run)
    check(laps, [5, 6, 7], within_m_s=0.3)
    for lap, gap_s in zip(laps, [99, 0.8, 99], strict=True):
        assert lap.energy_kwh == pytest.approx(LAP_KWH, rel=0.002)
        assert np.trapezoid(lap.power_kw, lap.time_s) / 3600 == pytest.approx(LAP_KWH, rel=0.002)
        assert (lap.gap_s[2:-2] == gap_s).all()
        assert np.ptp(lap.position_m, axis=0) == pytest.approx(2 * RADIUS_M, abs=1)
        assert lap.position_m[[0, -1]] == pytest.approx(laps[0].position_m[[0, 0]], abs=0.1)


@pytest.mark.parametrize(
    ("names", "numbers", "within_s", "within_m_s"),
    [
        ("time_s speed_kmh lap lap_time_s", [5, 6, 7], 0.001, 0.2),
        ("time_s speed_kmh lap lap_distance_m", [5, 6, 7], 0.03, 0.3),
        ("time_s speed_kmh lap lat lon", [5, 6, 7], 0.03, 1.5),
        ("time_s speed_kmh lap", [5, 6, 7], 0.3, 2.5),
        ("time_s speed_kmh lap_distance_m", [1, 2, 3], 0.03, 0.3),
        ("time_s lap_time_s x_m y_m", [1, 2, 3], 0.001, 0.3),
        ("distance_m speed_kmh lap_distance_m", [1, 2, 3], 0.15, 0.7),
        ("lap_time_s speed_kmh lap", [5, 6, 7], 0.001, 0.2),
    ],
)
def test_the_line_between_samples_a_second_apart(read, names, numbers, within_s, within_m_s):
    check(read(only(made_up(hz=1), names)), numbers, within_s, within_m_s)


@pytest.mark.parametrize("marks", ["lap", "lap lat lon", "lap lap_distance_m", "lap lap_time_s"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_file_from_line_to_line_keeps_its_first_and_last_lap(read, marks, count):
    laps = read(only(made_up(0, count), f"time_s speed_kmh {marks}"))
    check(laps, range(5, 5 + count), within_s=0.11, within_m_s=0.4)


def test_one_lap_of_speed_against_distance(read):
    check(read(only(made_up(0, 1, hz=100), "distance_m speed_kmh")), [1])


def test_positions_split_laps_where_the_file_starts(read):
    check(read(only(made_up(0, 2.5), "time_s speed_kmh lat lon")), [1, 2])


def test_a_file_that_starts_in_the_garage(read):
    run = only(made_up(0, 2.5), "time_s speed_kmh x_m y_m")
    run["x_m"] += 40 * np.clip(1 - run["time_s"] / 8, 0, 1)
    assert [lap.time_s[-1] for lap in read(run)][1:] == pytest.approx([LAP_S], abs=0.02)


def logger_export(path, titles, channels, **dialect):
    names, units = zip(*channels, strict=True)
    rows = [*titles, [], [], names, units, [], [], *cells(channels)]
    return write(path, rows, quoting=csv.QUOTE_ALL, **dialect)


def test_a_motec_export(tmp_path):
    run = made_up(hz=20)
    beacons = " ".join(f"{LAP_S * (0.4 + lap):.3f}" for lap in range(4))
    titles = [
        ["Format", "MoTeC CSV File", "", "", "Workbook", ""],
        ["Sample Rate", "20.000", "Hz", "", "End Time", "227.050", "s"],
        ["Duration", "227.050", "s", "", "Start Distance", "0", "m"],
        ["Beacon Markers", beacons + " "],
    ]
    held = np.arange(len(run["lat"])) // 4 * 4
    channels = {
        ("Time", "s"): run["time_s"],
        ("Distance", "ft"): (run["distance_m"] / 0.3048).round(),
        ("Time", "min"): 600 + run["time_s"] // 60,
        ("Drive Speed", "km/h"): 1.03 * run["speed_kmh"],
        ("Ground Speed", "mph"): run["speed_kmh"] / 1.609344,
        ("Lat", "G"): run["x_m"] / 300,
        ("GPS Latitude", "deg"): run["lat"][held],
        ("GPS Longitude", "deg"): run["lon"][held],
        ("Pack Voltage", "V"): np.full(len(held), 800.0),
        ("Pack Current", "A"): -run["power_kw"] / 0.8,
        ("Energy Remaining", "Wh"): 40_000 - 1000 * run["energy_used_kwh"],
        ("Lap Time", "s"): 60 + run["lap"] % 2,
    }
    laps = read_laps(logger_export(tmp_path / "i2.csv", titles, channels))
    check(laps, [1, 2, 3], within_s=0.002)
    for lap in laps:
        assert lap.power_kw == pytest.approx(MEAN_KW + 200 * np.cos(RATE * lap.time_s), abs=0.2)
        assert lap.energy_kwh == pytest.approx(LAP_KWH, rel=0.001)
        steps_m = np.linalg.norm(np.diff(lap.position_m, axis=0), axis=1)
        assert (steps_m / np.diff(lap.time_s)) == pytest.approx(lap.speed_m_s[1:], abs=0.3)


def test_an_aim_export_whose_last_marker_is_the_end_of_the_session(tmp_path):
    run = made_up(-0.4, 1.96)
    markers = [f"{0.4 * LAP_S:.3f}", f"{1.4 * LAP_S:.3f}", f"{run['time_s'][-1] // 1:.0f}"]
    titles = [["Format", "AiM CSV File"], ["Time", "9:00 AM"], ["Beacon Markers", *markers]]
    channels = {
        ("Time", "sec"): run["time_s"],
        ("GPS_Speed", "km/h"): run["speed_kmh"],
        ("Battery Voltage", "V"): np.full(len(run["lap"]), 13.2),
        ("Battery Current", "A"): np.full(len(run["lap"]), 4.0),
    }
    [lap] = read_laps(logger_export(tmp_path / "aim.csv", titles, channels))
    check([lap], [1])
    assert lap.power_kw is None


def test_a_missed_beacon_does_not_make_a_lap_of_two(read, capsys):
    run = only(made_up(last=5.2), "time_s speed_kmh lap")
    run["lap"][run["lap"] == 7] = 6
    check(read(run), [5, 8, 9], within_s=0.1, within_m_s=0.4)
    assert "not the length of a lap" in capsys.readouterr().err


def test_decimal_commas_a_title_and_a_workbook(tmp_path):
    run = only(made_up(hz=2), "time_s speed_kmh lap_distance_m")
    header = ["TIME [s]", "Speed (km/h)", "Lap Distance (m)"]
    commas = [[cell.replace(".", ",") for cell in row] for row in cells(run)]
    path = write(tmp_path / "run.csv", [["Practice 2"], [], header, *commas], delimiter=";")
    check(read_laps(path), [1, 2, 3])
    book = openpyxl.Workbook()
    for row in [["Practice 2"], header, *np.column_stack(list(run.values())).tolist()]:
        book.active.append(row)
    book.save(tmp_path / "run.xlsx")
    check(read_laps(tmp_path / "run.xlsx"), [1, 2, 3])


@pytest.mark.parametrize("speed", ["", "<extensions><t:speed>{}</t:speed></extensions>"])
def test_gpx(tmp_path, speed):
    start = datetime(2024, 5, 11, 23, 59, tzinfo=UTC)
    points = "".join(
        f'<trkpt lat="{lat}" lon="{lon}"><time>{(start + timedelta(seconds=t)).isoformat()}</time>'
        f"{speed.format(kmh / 3.6)}</trkpt>"
        for t, kmh, lat, lon in zip(
            *only(made_up(0, 2.2, 1), "time_s speed_kmh lat lon").values(), strict=True
        )
    )
    path = tmp_path / "run.gpx"
    path.write_text(
        f'<gpx xmlns="urn:gpx" xmlns:t="urn:t"><trk><trkseg>{points}</trkseg></trk></gpx>'
    )
    check(read_laps(path), [1, 2], within_s=0.03, within_m_s=0.3 if speed else 1)
    path.write_text(path.read_text().replace("time>", "name>"))
    with pytest.raises(InputError, match="no track points with times"):
        read_laps(path)


def test_slow_channels_and_a_lost_fix(read):
    run = only(made_up(hz=20), "time_s speed_kmh lat lon power_kw lap_distance_m")
    row = np.arange(len(run["lat"]))
    run["gap_s"] = np.where(row % 20, np.nan, 1.5)
    run["speed_kmh"][row % 2 == 1] = np.nan
    for name in ("lat", "lon"):
        run[name][row % 4 > 0] = np.nan
        run[name][800:830] = run[name][2000:2400] = 0
    run["speed_kmh"][800:830] = 0
    run["lat"][1200] += 0.01
    laps = read(run)
    check(laps, [1, 2, 3], within_m_s=0.5)
    assert laps[1].position_m is None
    for lap in laps[::2]:
        centre_m = (lap.position_m.max(axis=0) + lap.position_m.min(axis=0)) / 2
        assert np.linalg.norm(lap.position_m - centre_m, axis=1) == pytest.approx(RADIUS_M, abs=1)
        assert (lap.gap_s == 1.5).all()


def test_a_lap_in_which_the_logger_stopped_is_left_out(read, capsys):
    run = only(made_up(), "time_s distance_m speed_kmh lap lap_time_s")
    laps = read({name: np.delete(values, slice(1000, 1100)) for name, values in run.items()})
    check(laps, [5, 7])
    assert "lap 6 has no speed for 10 s" in capsys.readouterr().err


def test_energy_that_starts_again_on_each_lap(read):
    run = only(made_up(), "time_s speed_kmh lap_time_s energy_used_kwh")
    run["energy_used_kwh"] -= 5 + LAP_KWH * (made_up()["lap"] - 5)
    assert [lap.energy_kwh for lap in read(run)] == pytest.approx([LAP_KWH] * 3, rel=0.01)


@pytest.mark.parametrize(
    ("per_s", "per_m", "per_kmh"), [(1, 1, 1), (1000, 1, 1 / 3.6), (1, 1 / 0.3048, 1 / 1.609344)]
)
def test_units_that_the_data_settles(read, per_s, per_m, per_kmh):
    run = made_up()
    columns = {"Time": per_s * run["time_s"], "Distance": per_m * run["lap_distance_m"]}
    laps = read(columns | {"Speed": per_kmh * run["speed_kmh"], "Power": 1000 * run["power_kw"]})
    check(laps, [1, 2, 3])
    assert laps[0].power_kw.max() == pytest.approx(270, abs=1)


@pytest.mark.parametrize(
    ("headings", "laps", "message"),
    [
        ({"time_s": "time_s", "speed": "speed_kmh"}, 1, "whether 'speed' is in km/h or mph"),
        ({"dist": "distance_m", "speed_kmh": "speed_kmh"}, 1, "whether 'dist' is in m or"),
        ({"t": "time_s", "s_m": "distance_m", "v_mph": "speed_kmh"}, 1, "must agree"),
        ({"time_s": "time_s", "speed (rpm)": "speed_kmh"}, 1, "is in 'rpm'; allowed is km/h"),
        ({"time_s": "time_s", "rpm": "speed_kmh"}, 1, "no header row with speed"),
        ({"time_s": "speed_kmh", "speed_kmh": "speed_kmh"}, 1, "time goes back"),
        ({"time_s": "time_s", "speed_kmh": "speed_kmh"}, 9, "several laps needs a lap number"),
        ({"time_s": "time_s", "lat": "lat", "lon": "lon"}, 0.7, "no whole lap: it ends"),
        ({"time_s": "time_s", "speed_kmh": "speed_kmh", "lap": "lap"}, 1.1, "only once"),
    ],
)
def test_refusals_name_the_cause(read, headings, laps, message):
    run = made_up(0.3, 0.3 + laps)
    with pytest.raises(InputError, match=message):
        read({heading: run[name] for heading, name in headings.items()})


def test_a_stray_last_time_is_refused_before_any_work_is_done_on_it(read):
    run = only(made_up(), "time_s speed_kmh lat lon")
    run["time_s"][-2:] = 1e5, 1e5 + 0.1
    with pytest.raises(InputError, match="allowed is up to 2,000 km"):
        read(run)


def test_a_bad_cell_is_named_and_too_many_rows_are_refused(tmp_path, monkeypatch):
    rows = [["time_s", "speed_kmh"], *cells(only(made_up(0, 1), "time_s speed_kmh"))]
    rows[550][1] = "fast"
    with pytest.raises(InputError, match="line 551: speed_kmh is 'fast'"):
        read_laps(write(tmp_path / "run.csv", rows))
    monkeypatch.setattr(logger_files, "_TABLE", logger_files._TABLE._replace(most_rows=500))
    with pytest.raises(InputError, match="more than the 500 rows"):
        read_laps(tmp_path / "run.csv")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    before=st.floats(0.05, 0.9),
    after=st.floats(0.05, 0.9),
    count=st.integers(1, 3),
    hz=st.floats(1, 12),
    marks=st.sampled_from(["lap_time_s", "lap_distance_m", "lat lon", "x_m y_m"]),
)
def test_every_whole_lap_is_found_wherever_the_file_starts(
    tmp_path_factory, before, after, count, hz, marks
):
    run = only(made_up(-before, count + after, hz), f"time_s speed_kmh lap {marks}")
    laps = read_laps(write(tmp_path_factory.mktemp("run") / "run.csv", [run, *cells(run)]))
    check(laps, range(5, 5 + count), within_s=0.01 + 0.08 / hz, within_m_s=0.1 + 3 / hz)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    names=st.sets(st.sampled_from(sorted(made_up())), min_size=2),
    damage=st.sampled_from([np.nan, 0, -1e9, 1e9]),
    rows=st.slices(150),
    data=st.data(),
)
def test_a_damaged_channel_gives_sound_laps_or_a_message(
    tmp_path_factory, names, damage, rows, data
):
    run = only(made_up(-0.2, 2.3, 1), " ".join(sorted(names | {"time_s"})))
    run[data.draw(st.sampled_from(sorted(run)))][rows] = damage
    with suppress(InputError):
        for lap in read_laps(write(tmp_path_factory.mktemp("run") / "run.csv", [run, *cells(run)])):
            assert all(np.isfinite(part).all() for part in lap if part is not None)
            assert (np.diff(lap.time_s) > 0).all() and (np.diff(lap.distance_m) >= 0).all()

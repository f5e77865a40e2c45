import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.json import encode
from msgspec.structs import replace
from scipy.ndimage import uniform_filter1d
from tests.training.logged.made_up import made_up_car, made_up_log

from liftcoast.errors import InputError
from liftcoast.event.event import read_event
from liftcoast.event.lap_fit import read_lap_fit
from liftcoast_training.cli import main
from liftcoast_training.events import RESOURCES, open_event
from liftcoast_training.lapsim.optimal_lap import LapSolver
from liftcoast_training.lapsim.racing_line import line_through, started_at
from liftcoast_training.logged.chosen_laps import race_laps
from liftcoast_training.logged.force_balance import ForceBalance
from liftcoast_training.logged.lap import LoggedLap
from liftcoast_training.logged.likeness import Likeness
from liftcoast_training.logged.line import DrivenLine, line_from_log
from liftcoast_training.logged.traces import best_roll, lay_on_line

TEMPLATE = RESOURCES / "templates/gen3.toml"
EVENT = read_event(TEMPLATE)
EPL_KWH = 0.75


def circuit():
    """A lopsided loop of 1.2 km, with a hairpin, a straight and a fast bend."""
    turn = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    east = 260 * np.cos(turn) + 20 * np.sin(2 * turn)
    north = 100 * np.sin(turn) + 14 * np.sin(2 * turn) + 25 * np.cos(2 * turn)
    return started_at(line_through(np.column_stack([east, north]), "loop", ""), 150)


LINE = circuit()
CAR = made_up_car(EVENT.car, seed=7)


@pytest.fixture(scope="module")
def log():
    return made_up_log(replace(EVENT, car=CAR), LINE, [EPL_KWH] * 4, seed=7, tows=[0, 0.1, 0.1, 0])


@pytest.fixture
def files(tmp_path, log):
    """An event whose start line lies 400 m after the logger's, and the log."""
    (tmp_path / "racing_line.json").write_bytes(encode(started_at(LINE, 400)))
    event = tmp_path / "race.toml"
    event.write_text(
        TEMPLATE.read_text("utf-8").replace("outline.csv", "racing_line.json"), "utf-8"
    )
    log.to_csv(tmp_path / "log.csv", index=False)
    return event, tmp_path / "log.csv"


def fit(*arguments):
    return main(["fit", *map(str, arguments)])


def test_a_made_up_car_gives_back_its_figures_and_its_line(files, tmp_path):
    event, log = files
    rough = replace(
        LINE,
        curvature_per_m=tuple(uniform_filter1d(LINE.curvature_per_m, 15, mode="wrap").tolist()),
    )
    (tmp_path / "racing_line.json").write_bytes(encode(started_at(rough, 400)))
    qualifying = replace(CAR, grip=1.1 * CAR.grip, race_power_kw=CAR.attack_power_kw)
    pole_s = LapSolver(replace(EVENT, car=qualifying), LINE).solve(100, 1).lap_time_s
    report, plot = tmp_path / "fit.json", tmp_path / "fit.png"
    options = "--pole", f"{pole_s:.3f}", "--write", "--report", report, "--plot", plot
    assert fit(event, "--log", log, *options) == 0

    fitted, line, _ = open_event(str(event))
    assert fitted.car.grip == pytest.approx(CAR.grip, rel=0.03)
    assert fitted.car.drag_area_m2 == pytest.approx(CAR.drag_area_m2, rel=0.03)
    assert fitted.qualifying.grip == pytest.approx(qualifying.grip, rel=0.03)
    assert fitted.source_of("car.grip").note.startswith("to laps 1 to 4 of log.csv")
    assert "# the share of regenerated energy" in event.read_text("utf-8")

    solver, truth = LapSolver(replace(EVENT, car=CAR), LINE), started_at(LINE, 400)
    alone_s = solver.solve(EPL_KWH, 1).lap_time_s
    towed = solver.for_car(CAR, 0.9)
    saved = (
        1
        - np.interp(-alone_s, [-towed.solve(e, 1).lap_time_s for e in (0.68, 0.74)], [0.68, 0.74])
        / EPL_KWH
    )
    assert fitted.rules.field.tow_share == pytest.approx(saved, abs=0.02) and saved > 0.055

    assert fitted.circuit.file == "race.racing_line.json"
    steps, match = best_roll(np.array(line.curvature_per_m), np.array(truth.curvature_per_m))
    assert match > 0.99 and min(steps, len(truth.curvature_per_m) - steps) < 1
    result = read_lap_fit(report)
    before, after = (
        np.std(np.subtract(k, result.logged_kph)) for k in (result.before_kph, result.model_kph)
    )
    assert after < 2 < before and plot.stat().st_size > 10_000
    assert {"car.grip", "car.drag_area_m2"} <= {f.name for f in result.figures if f.pinned}
    assert "cannot pin down the downforce" in result.findings[-1]


def test_a_check_lines_up_speeds_without_positions_and_changes_nothing(files, log, tmp_path):
    event, path = files
    text = event.read_text("utf-8")
    for name in CAR.__struct_fields__:
        text = re.sub(rf"^{name} = \S+", f"{name} = {getattr(CAR, name)}", text, flags=re.M)
    event.write_text(text, "utf-8")
    log[["time_s", "lap", "speed_kmh"]].to_csv(path, index=False)
    report = tmp_path / "check.json"
    options = "--laps", "1, 4", "--lap-kwh", EPL_KWH, "--check", "--report", report
    assert fit(event, "--log", path, *options) == 0
    result = read_lap_fit(report)
    assert result.model_kph == pytest.approx(result.logged_kph, abs=3)
    assert event.read_text("utf-8") == text and not result.figures


def test_poor_positions_do_not_replace_a_good_line(files, log):
    event, path = files
    noise_m = np.random.default_rng(1).normal(0, 2, (2, len(log)))
    log.assign(x_m=log.x_m + noise_m[0], y_m=log.y_m + noise_m[1]).to_csv(path, index=False)
    assert fit(event, "--log", path, "--laps", "1", "--quick", "--write") == 0
    fitted = read_event(event)
    assert fitted.circuit.file == "racing_line.json"
    assert fitted.car.grip == pytest.approx(CAR.grip, rel=0.03)


def test_a_pole_time_alone_moves_only_the_grip(files):
    event, _ = files
    car = replace(EVENT.car, grip=1.6, race_power_kw=EVENT.car.attack_power_kw)
    pole_s = LapSolver(replace(EVENT, car=car), LINE).solve(100, 1).lap_time_s
    assert fit(event, "--pole", f"0:{pole_s:.3f}", "--write") == 0
    fitted = read_event(event)
    assert fitted.qualifying.grip == pytest.approx(1.6, rel=0.01)
    assert fitted.car.grip == pytest.approx(1.6 / 1.11, rel=0.02)
    assert replace(fitted.car, grip=EVENT.car.grip) == EVENT.car


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda log: log.assign(x_m=-log.x_m), (), "runs the other way round"),
        (
            lambda log: log.assign(time_s=log.time_s * 1.3).drop(columns=["x_m", "y_m"]),
            (),
            "but the event's circuit is 1,",
        ),
        (lambda log: log.assign(power_kw=log.power_kw * 1.3), (), "more than the race power"),
        (lambda log: log, ("--laps", "2-9"), "has no whole lap 5; it has laps 1 to 4"),
        (lambda log: log, ("--laps", "4-2"), "allowed are rising laps"),
        (lambda log: log.drop(columns="power_kw"), ("--check",), "give it with --lap-kwh"),
        (lambda log: log, ("--pole", "5"), "--pole"),
    ],
)
def test_a_log_that_does_not_suit_is_refused_by_its_cause(
    files, log, capsys, change, options, message
):
    event, path = files
    change(log).to_csv(path, index=False)
    before = event.read_bytes()
    assert fit(event, "--log", path, *(options or ["--write"])) == 2
    assert message in capsys.readouterr().err and event.read_bytes() == before


def test_slow_laps_are_left_out_unless_they_are_asked_for(files, log):
    _, path = files
    step_s = np.where(log.lap == 2, 0.13, 0.1)
    log.assign(time_s=step_s.cumsum(), speed_kmh=log.speed_kmh * 0.1 / step_s).to_csv(
        path, index=False
    )
    chosen = race_laps(path, CAR, (), None)
    assert chosen.summary == "laps 1, 3, 4 of log.csv"
    assert [lap.energy_kwh for lap in chosen.laps] == pytest.approx([EPL_KWH] * 3, rel=0.02)
    assert [lap.number for lap in race_laps(path, CAR, {2}, None).laps] == [2]


def circle_lap(radius_m, seed, hertz=1):
    """At a steady 25 m/s. One fix in ten is a repeat of the one before."""
    rng = np.random.default_rng(seed)
    lap_s = 2 * np.pi * radius_m / 25
    time_s = np.array([0, *np.arange(rng.uniform(0.1, 0.9), lap_s - 0.05, 1 / hertz), lap_s])
    turn = (time_s - (rng.random(len(time_s)) < 0.1) / hertz) * 25 / radius_m
    fixes_m = radius_m * np.column_stack([np.cos(turn), np.sin(turn)])
    fixes_m += rng.normal(0, 0.3, fixes_m.shape)
    return LoggedLap(seed, time_s, 25 * time_s, np.full(len(time_s), 25.0), fixes_m)


def test_late_fixes_bend_neither_the_line_nor_the_speed(tmp_path):
    laps = [circle_lap(200, seed) for seed in range(8)]
    driven = DrivenLine(laps)
    line = driven.racing_line("circle", tmp_path)
    assert line.length_m == pytest.approx(400 * np.pi, rel=0.002)
    assert line.curvature_per_m == pytest.approx([1 / 200] * len(line.curvature_per_m), abs=0.0015)
    trace = lay_on_line(laps[0], line, driven.along_m(laps[0]))
    assert trace.speed_m_s == pytest.approx(25, rel=0.005)


def test_a_log_without_positions_gives_no_circuit(files, log):
    _, path = files
    log.drop(columns=["x_m", "y_m"]).to_csv(path, index=False)
    with pytest.raises(InputError, match="has no positions"):
        line_from_log(path, "loop")


def test_coasting_is_best_explained_by_the_true_drag():
    """A coasting car's speed falls as 1 / (1 / v0 + k t), with k = rho CdA / 2 m."""
    car = replace(EVENT.car, rolling_resistance=0.0)
    time_s = np.arange(0, 15, 0.1)
    speed = 1 / (1 / 60 + 0.6 * 0.9 / car.mass_kg * time_s)
    coasting = ForceBalance([LoggedLap(1, time_s, time_s, speed)], 1.0, car)
    areas = np.arange(0.5, 1.3, 0.01)
    costs = [np.square(coasting.misses(replace(car, drag_area_m2=a), 0)).sum() for a in areas]
    assert areas[np.argmin(costs)] == pytest.approx(0.9)


@given(st.integers(0, len(LINE.curvature_per_m) - 1))
def test_a_moved_start_keeps_the_shape_and_is_found_again(steps):
    moved = started_at(LINE, steps * LINE.step_m)
    points_m = np.roll(LINE.positions_m(), -steps, axis=0)
    assert moved.positions_m() == pytest.approx(points_m - points_m[0], abs=0.5)
    found, _ = best_roll(np.array(moved.curvature_per_m), np.array(LINE.curvature_per_m))
    assert found == steps


def test_likeness_finds_a_corner_that_the_start_line_cuts():
    logged = np.interp(np.arange(100), [0, 30, 50, 70, 100], [60, 200, 130, 180, 60])
    model = np.roll(logged, 2) * 1.1
    likeness = Likeness.of(model, logged, 61.0, 60.0)
    assert likeness.corner_shares == pytest.approx([0.1])
    assert (likeness.top_speed_share, likeness.lap_time_share) == pytest.approx((0.1, 1 / 60))

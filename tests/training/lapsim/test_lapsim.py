import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.integrate import solve_ivp
from scipy.interpolate import PchipInterpolator

from liftcoast.event.circuit import RacingLine
from liftcoast.event.event import Fit, LapTarget
from liftcoast_training.calibration import fit_event
from liftcoast_training.lapsim import sweep
from liftcoast_training.lapsim.battery import temperature_rise_c
from liftcoast_training.lapsim.optimal_lap import LapSolveError, LapSolver

CIRCLE = RacingLine(1, "circle", "", 100 * np.pi, 0.0, (1 / 50,) * 40)


@pytest.fixture(scope="module")
def solver(paper):
    return LapSolver(paper.event, paper.line)


def test_a_circle_is_driven_at_the_speed_that_grip_allows(paper):
    car = replace(paper.event.car, drag_area_m2=1e-6, lift_area_m2=0.0, rolling_resistance=0.0)
    lap = LapSolver(replace(paper.event, car=car), CIRCLE).solve(1.0, 1)
    assert lap.speed_m_s == pytest.approx(np.sqrt(car.grip * 9.81 * 50), rel=1e-3)


def test_a_lap_keeps_its_caps_and_saves_by_coasting(solver):
    lap = solver.solve(1.4, 1)
    drawn, regenerated = (
        np.clip(sign * lap.power_kw, 0, None) @ lap.step_s / 3600 for sign in (1, -1)
    )
    assert drawn - 0.75 * regenerated == pytest.approx(1.4, abs=1e-4)
    assert (lap.power_kw.min(), lap.power_kw.max()) == pytest.approx((-250, 200), abs=0.01)
    assert lap.step_s[abs(lap.power_kw) < 1].sum() > 3


def test_attack_power_starts_at_the_zone(solver):
    laps = [solver.solve(1.6, mode) for mode in (1, 2, 3)]
    before, after = np.array_split(laps[1].power_kw, 2)
    assert (before.max(), after.max()) == pytest.approx((200, 250), abs=0.01)
    assert laps[0].lap_time_s > laps[1].lap_time_s > laps[2].lap_time_s


def test_q_mode_caps_the_joule_heat(solver):
    free, cooled = solver.solve(1.5, 1), solver.solve(1.5, 1, 2.0)
    assert (cooled.power_kw**2 @ cooled.step_s) / (free.power_kw**2 @ free.step_s) == pytest.approx(
        0.9025, abs=1e-4
    )
    assert 0 < cooled.lap_time_s - free.lap_time_s < 0.3


def test_the_fitted_car_is_plausible(solver):
    pole = solver.solve(9, 3)
    assert pole.lap_time_s == pytest.approx(77.3, abs=1)  # real poles: 77.489 s and 77.158 s
    assert 3.6 * pole.speed_m_s.max() == pytest.approx(220, abs=10)


def test_the_battery_follows_equation_d1(paper, solver):
    pack, lap = paper.event.battery, solver.solve(1.6, 3)
    curves = PchipInterpolator(
        pack.soc, np.transpose([pack.cell_voltage_v, pack.resistance_factor, pack.entropy_mv_k])
    )
    kelvin, energy_kwh = 50 + 273.15, 12.0
    for step_s, speed, power_kw, kwh in zip(
        lap.step_s, lap.speed_m_s, lap.power_kw, lap.counted_kwh, strict=True
    ):
        energy_kwh -= kwh
        cell_v, factor, entropy_mv_k = curves(0.08 + 0.92 * energy_kwh / 52)
        ohm = factor * pack.resistance_ohm
        amps = np.roots([ohm, -209 * cell_v, 1000 * power_kw]).min()
        terms = (
            amps**2 * ohm,
            amps * 209 * entropy_mv_k / 1000,
            pack.cooling_w_k * (speed / 40) ** 0.8,
        )

        def d1(_, t, joule, entropic, cooling):
            return (joule - entropic * t - cooling * (t - 303.15)) / (317 * 1015 + 20 * 1800)

        kelvin = solve_ivp(d1, (0, step_s), [kelvin], args=terms, first_step=step_s).y[0, -1]
    assert temperature_rise_c(paper.event, lap, *np.array([[12], [50], [30]])) == pytest.approx(
        kelvin - 323.15, abs=1e-5
    )


def test_the_shipped_surrogate_matches_fresh_solves(paper, solver):
    for epl, mode, q, *conditions in [
        (1.27, 1, 0.4, 9, 55, 33),
        (1.71, 2, 2.6, 44, 24, 17),
        (2.13, 3, 1.1, 25, 41, 39),
    ]:
        lap = solver.solve(epl, mode, q)
        rise_c = temperature_rise_c(paper.event, lap, *np.array(conditions, float)[:, None])[0]
        assert paper.surrogate(epl, mode, q, *conditions) == pytest.approx(
            (lap.energy_kwh, lap.lap_time_s, rise_c), abs=0.008
        )


def test_a_lap_found_from_another_is_the_lap_found_from_cold(solver):
    cold, far = solver.solve(1.5, 1), solver.solve(2.1, 3, 3)
    spoilt = dataclasses.replace(far, warm_start={"x0": np.nan})
    for near in (solver.solve(1.52, 1), far, spoilt):
        warm = solver.solve(1.5, 1, near=near)
        assert warm.lap_time_s == pytest.approx(cold.lap_time_s, abs=1e-4)
        assert warm.heat_kw2_s == pytest.approx(cold.heat_kw2_s, rel=1e-4)


def test_a_target_just_over_flat_out_is_not_all_used(solver):
    for q_mode in (0.6, 1.1, 1.8, 2.5):
        flat_out_kwh = solver.solve(9, 1, q_mode).energy_kwh
        uncapped = solver.solve(flat_out_kwh + 0.003, 1)
        lap = solver.cooled(uncapped, q_mode, near=solver.solve(flat_out_kwh - 0.02, 1, q_mode))
        assert lap.energy_kwh == pytest.approx(flat_out_kwh, abs=3e-4)


def test_a_failed_solve_is_reported_and_never_learned_from(paper, monkeypatch):
    def fails_once(self, uncapped, q_mode, near):
        if (uncapped.epl_kwh, uncapped.power_mode, q_mode) == (2.2, 2, 3):
            raise LapSolveError("no convergence")
        return cooled(self, uncapped, q_mode, near)

    def in_process(event, line, families, workers, report):
        return sweep._solve_in_turn(sweep.msgspec.json.encode(event), line, families)

    cooled = LapSolver.cooled
    monkeypatch.setattr(LapSolver, "cooled", fails_once)
    monkeypatch.setattr(sweep, "solve_families", in_process)
    table = sweep.simulate_table(paper.event, CIRCLE, 7, 1, 0)
    solves = [
        {tuple(row[:3]) for row in table.inputs[rows]} for rows in (table.held_out, ~table.held_out)
    ]
    assert table.failures == ("no convergence",) and (2.2, 2, 3) not in solves[1]
    assert len(solves[0]) == 21 and len(solves[1]) == 125 and not solves[0] & solves[1]


def test_an_impossible_lap_raises(paper):
    with pytest.raises(LapSolveError, match=r"EPL 0\.001"):
        LapSolver(paper.event, CIRCLE).solve(0.001, 1)


def test_the_fit_finds_a_known_grip(paper):
    truth = replace(paper.event, car=replace(paper.event.car, grip=1.1))
    target = LapTarget(0.5, LapSolver(truth, CIRCLE).solve(0.5, 1).lap_time_s)
    event = replace(paper.event, fit=Fit(figures=("car.grip",), laps=(target,)))
    assert fit_event(event, CIRCLE, 1, print) == pytest.approx({"car.grip": 1.1}, abs=1e-3)

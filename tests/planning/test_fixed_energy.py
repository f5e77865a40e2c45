"""A lap whose energy the engineer, or the ranking of options, has fixed."""

import pytest

from liftcoast import api


@pytest.mark.parametrize("event", ["berlin-2024", "marrakesh-2020", "monaco-gen4"])
@pytest.mark.parametrize("share", [0.9, 1.1])
def test_the_other_laps_make_up_for_a_lap_that_saves_or_pushes(event, share):
    free = api.plan(event)
    epl_kwh = share * free.laps[0].epl_kwh
    fixed = api.plan(event, {"lap_epl_kwh": [1, epl_kwh]})
    assert fixed.feasible
    assert fixed.laps[0].epl_kwh == pytest.approx(epl_kwh)
    assert fixed.laps[-1].energy_kwh == pytest.approx(free.laps[-1].energy_kwh, abs=1e-3)
    assert 0 < fixed.race_time_s - free.race_time_s < 1


def test_a_push_never_takes_energy_that_the_flag_needs():
    plan = api.plan(
        "berlin-2024", {"lap_epl_kwh": [37, 1.5]}, laps_left=2, energy_kwh=1.6, attacks_left=0
    )
    assert plan.feasible
    assert plan.laps[-1].energy_kwh >= 0.05

"""An unexpected error goes to a file that the user can find, and the race goes on."""

from liftcoast import api
from liftcoast.fault_log import report_fault


def test_a_lap_that_cannot_be_planned_is_logged_and_the_race_goes_on(paper, home, monkeypatch):
    monkeypatch.setattr("liftcoast.pitwall.car_history.advise", lambda *_: 1 / 0)
    race = api.Race(paper)
    race.tell({"kind": "reading", "lap": 2, "energy_kwh": 48.9})
    assert race.call()["feasible"]
    assert "ZeroDivisionError" in (home / "faults.log").read_text()


def test_the_fault_log_is_named_and_does_not_grow_for_ever(home):
    for _ in range(12):
        said = report_fault(ValueError("x" * 400_000))
    assert str(home / "faults.log") in said
    assert len(files := list(home.iterdir())) == 4
    assert all(file.stat().st_size <= 1_000_000 for file in files)

"""The commands that fit and score the field's figures and the forecast."""

import re
import shutil

import numpy as np
import pytest

from liftcoast.analysis.forecast import forecast
from liftcoast.event.event import read_event
from liftcoast_training import cli
from liftcoast_training.field import figure_fit
from liftcoast_training.field.forecast_fit import misses
from liftcoast_training.field.forecast_scores import HistoryTable
from liftcoast_training.field.past_races import read_races, tenths


@pytest.mark.parametrize(
    ("event", "timing"),
    [
        ("berlin-2024", ["berlin_2024/laps.csv", "berlin_2024/attacks.csv"]),
        ("monaco-gen4", ["timing/tokyo_2025_race.csv"]),
    ],
)
def test_simulated_races_match_the_real_ones_within_a_quarter(
    reference_data, capsys, event, timing
):
    laps, *attacks = (str(reference_data / name) for name in timing)
    assert cli.main(["field", event, laps, "--check", *(f"--attacks={a}" for a in attacks)]) == 0
    printed = capsys.readouterr().out
    off = re.findall(r"^(?:swaps|spread|places lost).*\(([-+]\d+) %\)", printed, re.M)
    assert len(off) == 3 and all(abs(int(percent)) <= 25 for percent in off)
    if attacks:
        assert int(re.search(r"who else attacks: exact for (\d+) of 25", printed)[1]) >= 20


def test_a_fit_is_written_with_its_errors_and_marked(reference_data, root, tmp_path, monkeypatch):
    monkeypatch.setattr(figure_fit, "_TRIES", 8)
    monkeypatch.setattr(figure_fit, "_RACES", 4)
    path = shutil.copy(root / "resources/events/marrakesh-paper.toml", tmp_path / "event.toml")
    timing = reference_data / "timing/marrakesh_2019_race.CSV"
    assert cli.main(["field", str(path), str(timing), "--bundle=marrakesh-paper", "--write"]) == 0
    event = read_event(path)
    assert event.rules.field.retire_share == round(0.8 * 0.14 + 0.2 * 4 / 22, 2)
    assert event.source_of("rules.field.pass_margin_s").basis == "fitted"
    assert event.source_of("rules.field.tow_share").basis == "estimated"


def test_the_shipped_forecast_beats_the_history_table(reference_data):
    """These races were in its fit, so this guards the code. The command scores them held out."""
    races = read_races([reference_data / "races"])[::3]
    ours, table = [], []
    for race in races:
        history = HistoryTable([other for other in races if other is not race])
        for cut in tenths(race):
            found = forecast(cut.chart, race.chart.lap, race.stops)
            finish = np.array([found.car(car).finish for car in cut.chart.cars])
            ours.append((misses(finish, cut) ** 2).sum(axis=1).mean())
            table.append((misses(history.finish(cut), cut) ** 2).sum(axis=1).mean())
    assert np.mean(ours) < 0.95 * np.mean(table)

import csv
import os
import subprocess
import sys

import numpy as np
import openpyxl
import pypdf
import pytest

from liftcoast import api
from liftcoast.analysis.scenario import Scenario
from liftcoast.errors import InputError
from liftcoast.gui.table import TableView
from liftcoast.reports.export import export
from liftcoast.reports.strategies import comparison_table, strategy_table

NAMES = ["=1+1", "<b>hot</b>", "São Paulo 東京"]


@pytest.fixture(scope="module")
def strategies(bundles):
    scenarios = [
        Scenario(name=name, ambient_c=20 + 9 * i, safety_car_lap=9 * i or None)
        for i, name in enumerate(NAMES)
    ]
    return api.compare(bundles("monaco-gen4"), scenarios=scenarios)


def on_screen(qtbot, table):
    qtbot.addWidget(view := TableView())
    view.show_table(table)
    model = view.model()
    return [
        [model.index(r, c).data().strip() for c in range(model.columnCount())]
        for r in range(model.rowCount())
    ]


def figures(cells):
    """Numbers as numbers, whichever way they were written."""

    def figure(cell):
        try:
            return float(cell)
        except (TypeError, ValueError):
            return cell or ""

    return [figure(cell) for cell in cells]


def test_the_csv_and_the_frame_hold_the_screens_figures(strategies, qtbot, tmp_path):
    export(tmp_path / "s.csv", strategies)
    _, *rows = csv.reader((tmp_path / "s.csv").read_text("utf-8-sig").splitlines())
    shown = [figures(row) for s in strategies for row in on_screen(qtbot, strategy_table(s))]
    assert (
        [figures(row[3:12]) for row in rows]
        == shown
        == api.laps_frame(strategies).iloc[:, 2:11].values.tolist()
    )
    assert list(dict.fromkeys(row[1] for row in rows)) == ["'=1+1", *NAMES[1:]]
    assert "(estimated)" in rows[0][-2]


def test_the_workbook_holds_them_as_numbers(strategies, qtbot, tmp_path):
    export(tmp_path / "s.xlsx", strategies)
    book = openpyxl.load_workbook(tmp_path / "s.xlsx")
    for sheet, table in zip(
        book.worksheets[:-1],
        [comparison_table(strategies), *map(strategy_table, strategies)],
        strict=True,
    ):
        rows = sheet.iter_rows(2, len(table.rows) + 1, 1, len(table.columns), values_only=True)
        assert [["" if cell is None else cell for cell in row] for row in rows] == list(
            map(figures, on_screen(qtbot, table))
        )
        assert sheet.freeze_panes == "B2" and sheet._charts and sheet.page_setup.paperSize == 9
    assert book.sheetnames[-1] == "Safety car"
    assert [(cell.value, cell.data_type) for cell in book["Comparison"]["A"][1:4]] == [
        (name, "s") for name in NAMES
    ]


@pytest.mark.parametrize("name", ["ร้อนมาก", "東京", "Жара"])
def test_a_name_is_printed_or_the_lack_of_a_font_is_told(paper, tmp_path, capsys, name):
    export(tmp_path / "s.pdf", api.compare(paper, scenarios=[Scenario(name=name)]))
    text = " ".join(pypdf.PdfReader(tmp_path / "s.pdf").pages[0].extract_text().split())
    told = "no font on this computer" in capsys.readouterr().err
    assert ("no font on this computer" in text) == ("?" * len(name) in text) == told
    assert told or name[0] in text


def test_the_pdf_prints_them(strategies, qtbot, tmp_path):
    export(tmp_path / "s.pdf", strategies, card=1)
    pages = pypdf.PdfReader(tmp_path / "s.pdf").pages
    texts = ["".join(page.extract_text().split()) for page in pages]
    tables = [*map(strategy_table, strategies), comparison_table(strategies)]
    assert len(pages) == 6 and [round(side) for side in pages[0].mediabox.upper_right] == [595, 842]
    for text, table in zip(texts, tables, strict=False):
        printed = "".join(cell for row in on_screen(qtbot, table) for cell in row).replace(" ", "")
        assert all(
            part in text for part in printed.split("東京")
        )  # which needs a font that may be absent
    assert texts[0].startswith("=1+1") and texts[5].startswith("Drivercard:<b>hot</b>")
    assert texts[4].startswith("Afterasafetycar:<b>hot</b>")
    assert all("".join(row[:2]) in texts[5] for row in on_screen(qtbot, tables[1]))
    assert strategies[0].planner.bundle.identity.replace(" ", "") in texts[0]


@pytest.mark.wine_fault("it lacks UISettings, without which Qt starts only offscreen")
def test_a_pdf_needs_no_display(tmp_path):
    bare = {
        k: v
        for k, v in os.environ.items()
        if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    subprocess.run(
        [sys.executable, "-m", "liftcoast", "plan", "--export", tmp_path / "s.pdf"],
        env=bare,
        check=True,
    )
    assert "ATTACK" in pypdf.PdfReader(tmp_path / "s.pdf").pages[0].extract_text()


@pytest.mark.parametrize("margins", [{}, {"reserve_kwh": 0, "margin_c": 0}])
def test_targets_driven_as_printed_finish_legally_and_lose_little(paper, margins):
    for strategy in api.compare(paper, np.arange(15, 40.1, 0.5), changes=margins):
        energy_kwh, battery_c, time_s = 52.0, 20.0, 0.0
        table = strategy_table(strategy, power_mode=True)
        for epl, mode, q in zip(
            *map(table.values, ("epl_kwh", "power_mode", "q_mode")), strict=True
        ):
            lap = paper.surrogate(epl, mode, q, energy_kwh, battery_c, strategy.ambient_c)
            energy_kwh = energy_kwh - lap.energy_kwh
            battery_c = battery_c + lap.temp_rise_c
            time_s = time_s + lap.lap_time_s
            assert energy_kwh >= 0 and battery_c <= 58
        assert time_s - strategy.plan.race_time_s < 0.15


@pytest.mark.parametrize("event", ["marrakesh-2020", "berlin-2024", "monaco-gen4"])
def test_rounding_costs_as_little_under_real_rules(bundles, event):
    laps = bundles(event).event.rules.laps
    for strategy in api.compare(bundles(event), [20, 40], [laps - 1, laps, laps + 1]):
        assert strategy.printed.feasible
        assert 0 <= strategy.printed.race_time_s - strategy.plan.race_time_s < 0.15


@pytest.mark.parametrize("suffix", [".pdf", ".xlsx", ".csv"])
def test_a_failed_export_leaves_the_earlier_file_whole(
    strategies, qapp, write, monkeypatch, suffix
):
    def full(_):
        raise OSError(28, "No space left on device")

    path = write("earlier", f"sheet{suffix}")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        export(path, strategies)
    assert path.read_text() == "earlier" and list(path.parent.iterdir()) == [path]

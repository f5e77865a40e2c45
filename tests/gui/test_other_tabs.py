import sys

import psutil
import pytest
from PySide6.QtCore import Qt

from liftcoast.gui.theme import LIGHT


@pytest.fixture
def at(engineer):
    at = engineer()
    at.control("2")
    return at


def add_scenario(at, *cells):
    model = at.window.compare.inputs.scenarios.model()
    at.window.compare.inputs.scenarios.add()
    for column, text in enumerate(cells):
        model.setData(model.index(model.rowCount() - 1, column), text)
    at.wait()


def test_the_sweep_is_planned_sorted_and_chosen_from(at):
    tab = at.window.compare
    at.retype(tab.inputs.lengths, "34 35")
    assert len(tab.strategies) == 32
    tab.summary.sortByColumn(3, Qt.SortOrder.DescendingOrder)
    tab.summary.selectRow(0)
    tab.traces.move_cursor(7)
    name, lap, *_ = tab.traces.readout.source.texts[0]
    assert name.endswith("35 °C, 35 laps") and lap == "7"


def test_a_named_scenario_stays_text_saves_and_becomes_the_reference(at, tmp_path):
    tab = at.window.compare
    add_scenario(at, "<b>hot</b>", "34,5")
    tab.inputs.save(tmp_path / "set.json")
    tab.inputs.scenarios.remove_selected()
    tab.inputs.open(tmp_path / "set.json")
    at.wait()
    tab.summary.selectRow(16)
    assert (
        "<b>hot</b>" in tab.message.text() and tab.message.textFormat() == Qt.TextFormat.PlainText
    )
    tab.reference.click()
    at.wait()
    assert (
        at.window.tabs.currentIndex() == 0
        and at.live.view.reference.request.state.ambient_c == 34.5
    )


def test_bad_input_clears_old_results_and_says_why(at):
    at.retype(at.window.compare.inputs.ambients, "30:20")
    assert "rising" in at.window.compare.message.text() and not at.window.compare.strategies


def test_the_studies_run_and_export(at, tmp_path):
    tab = at.window.compare
    tab.views.setCurrentWidget(tab.wrong)
    tab.risk.form.edited.emit("races", 300)
    tab.risk.run.click()
    tab.export(tmp_path / "sheets.pdf")
    at.wait()
    assert tab.wrong.matrix.source.texts[0][-1].startswith("lap ")
    assert [row[:2] for row in tab.risk.table.source.texts] == [
        ["Fixed sheet", "300"],
        ["Actor, adapting each lap", "300"],
    ]
    assert (tmp_path / "sheets.pdf").read_bytes().startswith(b"%PDF")


def test_a_long_study_shows_progress_leaves_live_working_and_cancels(at, qtbot):
    tab, before = at.window.compare, at.live.view
    tab.risk.run_live.click()
    qtbot.waitUntil(
        lambda: tab.progress.isVisible() and 0 < tab.progress.value() < 50, timeout=30_000
    )
    at.live.act(lambda keys: keys.amend(ambient_c=25.0))
    qtbot.waitUntil(lambda: at.live.view is not before, timeout=30_000)
    assert tab.worker.pending
    tab.cancel.click()
    at.wait()
    assert not tab.risk.risks and tab.message.text() == "Cancelled."


def test_a_fit_to_practice_reaches_the_live_call(at, root):
    at.control("3")
    at.control("T")
    view = at.window.model.practice
    assert view.plots[0].theme == LIGHT and "fitted" in at.window.model.sources.source.table.values(
        "basis"
    )
    view.lap_time.setText("1:21.5")
    view.from_lap_time()
    view.from_weather(root / "docs/examples/weather.csv")
    at.wait()
    view.apply.click()
    at.wait()
    assert at.advice.situation.ambient_c == 27.4
    assert at.advice.plan.laps[10].lap_time_s == pytest.approx(81.5, abs=0.15)


def test_training_that_is_killed_as_on_windows_reads_as_cancelled_and_leaves_no_worker(
    at, tmp_path, monkeypatch
):
    at.control("3")
    names = at.window.model.training
    view, folder = names.view, tmp_path / "bundle"
    names.event_file.setText("marrakesh-paper")
    names.folder.setText(str(folder))
    view.start.click()
    program = psutil.Process(view.command.process.processId())
    at.until(
        lambda: len(program.children(recursive=True)) >= 2 and "laps" in view.status.text(), 240
    )
    family = program.children(recursive=True)
    assert program.nice() != psutil.Process().nice() or program.nice() == 19
    with monkeypatch.context() as system:
        system.setattr(sys, "platform", "win32")
        view.cancel.click()
    at.until(lambda: not view.command.running)
    assert view.status.text() == "Cancelled." and not view.output.toPlainText()
    assert all(p.status() == "zombie" for p in psutil.wait_procs(family, 30)[1])
    assert view.start.isEnabled() and not view.open.isEnabled() and not folder.exists()

"""The Model tab: what the bundle knows, how far to trust it, and how to improve on it."""

from PySide6.QtWidgets import QTabWidget, QWidget

from liftcoast.bundle.bundle import Bundle
from liftcoast.gui.form import as_text
from liftcoast.gui.jobs import JobThread
from liftcoast.gui.model.curves import Curves
from liftcoast.gui.model.practice_view import PracticeView
from liftcoast.gui.model.train_any_event import TrainAnyEvent
from liftcoast.gui.table import TableView
from liftcoast.gui.widgets import Text, column, fill, split
from liftcoast.reports.table import Cell, Column, Table
from liftcoast.reports.words import DOT, rules_summary

_SOURCE_COLUMNS = (
    Column("figure", "Figure"),
    Column("value", "Value"),
    Column("basis", "Basis"),
    Column("note", "Source"),
)


class ModelTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.worker = JobThread(self)
        self.curves, self.about, self.sources = Curves(), Text(wrap=True), TableView()
        self.practice = PracticeView(self.worker)
        self.training = TrainAnyEvent()
        self.views = QTabWidget(documentMode=True)
        self.views.addTab(column(self.about, self.sources), "Accuracy and sources")
        self.views.addTab(self.practice, "Fit to practice")
        self.views.addTab(self.training, "Train")
        fill(self, split((self.curves, 58), (self.views, 42), upright=True))

    def show_bundle(self, bundle: Bundle) -> None:
        if bundle is self.curves.bundle:
            return
        self.curves.show_bundle(bundle)
        self.practice.show_bundle(bundle)
        manifest, event = bundle.manifest, bundle.event
        accuracy, regret = manifest.accuracy, manifest.regret
        lines = [
            DOT.join([event.label, bundle.identity, rules_summary(event.rules)]),
            f"On {accuracy.held_out_rows:,} held-out rows the lap model misses by "
            f"{accuracy.energy_kwh:.4f} kWh, {accuracy.lap_time_s:.4f} s and "
            f"{accuracy.temp_rise_c:.4f} °C rms. That is not its error against a real car.",
        ]
        if regret:
            lines.append(
                f"The actor alone loses at most {regret.grid_worst_s:.2f} s to the planner from the "
                f"grid; from mid-race, {regret.mid_race_median_s:.2f} s at the median and "
                f"{regret.mid_race_p90_s:.2f} s at the 90th percentile."
            )
        self.about.say("\n".join(lines))
        rows: list[list[Cell]] = [
            [name, as_text(f.value), f.basis, f.note] for name, f in manifest.figures.items()
        ]
        rows += [
            [name, "", s.basis, s.note]
            for name, s in event.sources.items()
            if name.startswith("rules")
        ]
        if bundle.line:
            rows.append(["circuit", f"{bundle.line.length_m:g} m", "computed", bundle.line.credit])
        self.sources.show_table(Table(_SOURCE_COLUMNS, rows))

    def redraw(self) -> None:
        for view in (self.curves, self.practice, self.training.view):
            view.redraw()

    def shut_down(self) -> None:
        self.training.view.shut_down()
        self.worker.close()

"""Fitting the bundle to practice, with the residuals in view, and handing the result to Live."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from liftcoast.analysis.practice import (
    PracticeFit,
    fit_ambient,
    fit_lap_log,
    fit_pace,
    fit_timing,
)
from liftcoast.bundle.bundle import Bundle
from liftcoast.feeds.timing import read_timing, read_weather
from liftcoast.feeds.values import parse_number, parse_seconds
from liftcoast.gui.jobs import JobThread
from liftcoast.gui.plot import DOTTED, Plot
from liftcoast.gui.widgets import Text, button, choose_path, column, fill, row, split
from liftcoast.pitwall.past_race import read_past_race
from liftcoast.reports.words import DOT

_TABLES = "Tables (*.csv *.CSV *.txt *.xlsx *.sqlite)"
_FIGURES = {
    "ambient_c": "Ambient °C",
    "pace_s": "Pace, s a lap",
    "heat_scale": "Heating ×",
    "cooling_scale": "Cooling ×",
    "bias_kwh": "Driver's bias kWh",
}


class PracticeView(QWidget):
    applied = Signal(object)

    def __init__(self, worker: JobThread) -> None:
        super().__init__()
        self._worker = worker
        self.bundle: Bundle | None = None
        self.figures: dict[str, float] = {}
        self._fit = PracticeFit({}, [])
        self.lap_time, self.epl, self.car = (
            QLineEdit(placeholderText=hint) for hint in ("1:21.5", "even split", "typical")
        )
        for box in (self.lap_time, self.epl, self.car):
            box.setMaximumWidth(110)
        self.lap_time.returnPressed.connect(self.from_lap_time)
        self.result, self.plots = Text(wrap=True), [Plot("") for _ in range(3)]
        self.apply = button("Use in the race", lambda: self.applied.emit(self.figures))

        def opening(title: str, action: Callable[[Path], None]) -> QWidget:
            return button(f"{title}…", lambda: choose_path(self, title, action, _TABLES))

        pace = row(
            Text("Pace at EPL"),
            self.epl,
            Text("from a lap of"),
            self.lap_time,
            button("Fit", self.from_lap_time),
            Text("or car"),
            self.car,
            opening("Lap analysis", self.from_timing),
            None,
        )
        others = row(
            opening("Ambient from a weather report", self.from_weather),
            opening("Consumption and heating from a lap log", self.from_log),
            self.apply,
            None,
        )
        plots = split(*((plot, 1) for plot in self.plots))
        fill(self, column(pace, others, self.result, plots, stretch=plots), 4)

    def show_bundle(self, bundle: Bundle) -> None:
        self.bundle, self.figures = bundle, {}
        self._show(PracticeFit({}, []))

    def _run(self, fit: Callable[[Bundle, float | None], PracticeFit]) -> None:
        bundle, epl = self.bundle, self.epl.text().strip()
        if bundle:
            self._worker.submit(
                lambda _: fit(bundle, parse_number(epl, "EPL", "kWh") if epl else None),
                self._show,
                lambda message: self.result.say(message, "bad"),
            )

    def from_lap_time(self) -> None:
        text = self.lap_time.text()
        self._run(
            lambda bundle, epl_kwh: fit_pace(
                bundle, {1: parse_seconds(text, "The lap time")}, epl_kwh
            )
        )

    def from_timing(self, path: Path) -> None:
        car = self.car.text().strip() or None
        self._run(lambda bundle, epl_kwh: fit_timing(bundle, read_timing(path), car, epl_kwh))

    def from_weather(self, path: Path) -> None:
        self._run(lambda *_: fit_ambient(read_weather(path)))

    def from_log(self, path: Path) -> None:
        ambient_c = self.figures.get("ambient_c")
        self._run(
            lambda bundle, _: fit_lap_log(
                read_past_race(path, bundle.address).with_grid({}, ambient_c=ambient_c)
            )
        )

    def _show(self, fit: PracticeFit) -> None:
        self._fit, self.figures = fit, self.figures | fit.figures
        figures = DOT.join(
            f"{_FIGURES.get(name, name)} {value:g}" for name, value in self.figures.items()
        )
        lines = filter(None, (figures or "Nothing is fitted yet.", fit.basis, *fit.warnings))
        self.result.say("\n".join(lines))
        self.apply.setEnabled(bool(self.figures))
        self.redraw()

    def redraw(self) -> None:
        for index, plot in enumerate(self.plots):
            plot.setVisible(index < max(len(self._fit.residuals), 1))
            plot.begin()
            plot.set_title("Residuals, measured less fitted")
            for residuals in self._fit.residuals[index : index + 1]:
                plot.set_title(
                    f"Residual {residuals.name}: {residuals.rms:.3f} {residuals.unit} rms"
                )
                plot.dots(
                    list(residuals.values), list(residuals.values.values()), plot.theme.energy
                )
            plot.level(0, plot.theme.muted, DOTTED)
            plot.end(least_span=0.02)

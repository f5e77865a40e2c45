"""What the bundle knows: lap time against energy, and where on the circuit to lift and regenerate."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QSlider, QWidget

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.driving import PHASES, driving_at
from liftcoast.gui.plot import DASHED, DOTTED, SOLID, Plot
from liftcoast.gui.widgets import Text, column, fill, row, split
from liftcoast.reports.words import DOT

_MODES = {1: "race power", 2: "activation lap", 3: "attack power"}
_Q_STYLES = (SOLID, DASHED, Qt.PenStyle.DashDotLine, DOTTED)


class Curves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.bundle: Bundle | None = None
        self.times, self.map = Plot("Lap time (s)", "EPL (kWh)"), Plot("")
        self.lifts = Text(wrap=True)
        self.map.setAspectLocked()
        self.map.hideAxis("left")
        self.map.hideAxis("bottom")
        self.target = QSlider(Qt.Orientation.Horizontal)
        self.mode = QComboBox()
        self.q_mode = QComboBox()
        self.mode.addItems([_MODES[1], _MODES[3]])
        self.q_mode.addItems(["Q 0", "top Q"])
        for signal in (self.target.valueChanged, self.mode.activated, self.q_mode.activated):
            signal.connect(self.redraw)
        controls = row(Text("Target"), self.target, self.mode, self.q_mode, stretch=self.target)
        fill(
            self,
            split((self.times, 1), (column(controls, self.map, self.lifts, stretch=self.map), 1)),
            0,
        )

    def show_bundle(self, bundle: Bundle) -> None:
        self.bundle, rules = None, bundle.event.rules
        self.target.setRange(*(round(100 * kwh) for kwh in bundle.event.ranges.epl_kwh))
        self.target.setValue(round(100 * rules.energy_kwh / rules.laps))
        self.bundle = bundle
        self.redraw()

    def redraw(self) -> None:
        if self.bundle:
            self._draw_times(self.bundle)
            self._draw_map(self.bundle)

    def _draw_times(self, bundle: Bundle) -> None:
        plot, ranges = self.times, bundle.event.ranges
        epl_kwh = np.linspace(*ranges.epl_kwh, 80)
        q_modes = np.linspace(*ranges.q_mode, len(_Q_STYLES))
        plot.begin()
        plot.set_title(
            "Lap time (s) at Q {:g} (solid), {:g}, {:g} and {:g} (dotted)".format(*q_modes)
        )
        slowest_s = float(bundle.surrogate(epl_kwh[0], 1, 0, 20, *ranges.ambient_c).lap_time_s)
        for mode, name in _MODES.items():
            times_s = bundle.surrogate(
                epl_kwh, mode, q_modes[:, None], 20, *ranges.ambient_c
            ).lap_time_s
            for curve_s, style in zip(times_s, _Q_STYLES, strict=True):
                plot.line(
                    epl_kwh, curve_s, plot.theme.series(mode - 1), style, 2 if style == SOLID else 1
                )
            plot.label(
                epl_kwh[-1], slowest_s, name, plot.theme.series(mode - 1), (1, 0.8 * (1 - mode))
            )
        plot.level(self.target.value() / 100, plot.theme.muted, DOTTED, upright=True)
        plot.end()

    def _draw_map(self, bundle: Bundle) -> None:
        plot, theme, line = self.map, self.map.theme, bundle.line
        plot.begin()
        if line is None or not bundle.sample_laps:
            plot.set_title("A bundle made from a lap table has no circuit map")
            self.lifts.say("")
            plot.end()
            return
        points, target_kwh = line.positions_m(), self.target.value() / 100
        mode, top_q = 1 + 2 * self.mode.currentIndex(), bool(self.q_mode.currentIndex())
        driving = driving_at(bundle, target_kwh, mode, top_q)
        closed = np.vstack([points, points[:1]])
        plot.set_title(f"At {target_kwh:.2f} kWh: ■ start line, ▼ lift")
        looks = ((theme.muted, 2), (theme.energy, 5), (theme.good, 8), (theme.bad, 3))
        for phase, (name, (colour, width)) in enumerate(zip(PHASES, looks, strict=True)):
            shown = np.append(driving.phases == phase, False)
            east, north = np.where((shown | np.roll(shown, 1))[:, None], closed, np.nan).T
            plot.line(east, north, colour, width=width)
            key = f"{name} {'─━█─'[phase]}    "
            plot.label(points[:, 0].min(), points[:, 1].min(), key, colour, (1, 3.1 - 0.7 * phase))
        plot.dots(points[driving.lifts, 0], points[driving.lifts, 1], theme.text, "t", 10)
        plot.dots(points[:1, 0], points[:1, 1], theme.text, "s", 10)
        numbered = list(enumerate(driving.lifts.tolist(), 1))
        for number, index in numbered:
            plot.label(points[index, 0], points[index, 1], str(number), theme.text, (-0.2, 0.8))
        places = DOT.join(f"{number}: {index * line.step_m:.0f} m" for number, index in numbered)
        self.lifts.say(f"Lift at {places}" if places else "Flat out: no lift.")
        plot.end()

"""A debrief's figures by lap, side by side, with the neutralised laps shaded."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtWidgets import QBoxLayout, QWidget

from liftcoast.gui.line_styles import LINE_STYLES
from liftcoast.gui.plot import Plot
from liftcoast.gui.widgets import yielding
from liftcoast.reports.debrief import LapPlot

_MOST_PLOTS = 3


class LapPlots(QWidget):
    """It hides the plots that a debrief has no figures for."""

    def __init__(self) -> None:
        super().__init__()
        self.plots = [Plot("", "lap") for _ in range(_MOST_PLOTS)]
        self._layout = QBoxLayout(QBoxLayout.Direction.LeftToRight, self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        for plot in self.plots:
            self._layout.addWidget(yielding(plot))

    def stack(self, stacked: bool) -> None:
        ways = QBoxLayout.Direction
        self._layout.setDirection(ways.TopToBottom if stacked else ways.LeftToRight)

    def show_plots(self, figures: Sequence[LapPlot], neutral_laps: Sequence[int]) -> None:
        for index, plot in enumerate(self.plots):
            plot.setVisible(index < len(figures))
        for plot, figure in zip(self.plots, figures, strict=False):
            named = zip(figure.lines.items(), LINE_STYLES, strict=False)
            key = "".join(
                f"  {sample} {name}"
                for (name, values), (_, sample) in named
                if name and np.isfinite(values).any()
            )
            plot.set_title(figure.title + key)
            plot.invertY(figure.downwards)
            plot.begin()
            plot.shade_laps(neutral_laps, plot.theme.caution)
            for index, values in enumerate(figure.lines.values()):
                laps = np.arange(1, len(values) + 1)
                colour, style = plot.theme.series(index), LINE_STYLES[index][0]
                plot.line(laps, values, colour, style, steps=figure.downwards)
            if figure.limit is not None:
                plot.level(figure.limit, plot.theme.bad)
            plot.end(least_span=4 if figure.downwards else 0.1)

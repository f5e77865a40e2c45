"""The lower part of the Live tab: plots beside our own laps, or beside the field."""

from PySide6.QtWidgets import QWidget

from liftcoast.analysis.forecast import Forecast
from liftcoast.analysis.live_view import LiveView
from liftcoast.gui.live.field_panel import FieldPanel
from liftcoast.gui.live.lap_list import LapList
from liftcoast.gui.live.plots import LivePlots
from liftcoast.gui.plot import Plot
from liftcoast.gui.theme import Theme
from liftcoast.gui.widgets import column, fill, split, yielding
from liftcoast.planning.plan import Plan


class RacePanel(QWidget):
    """A feed brings many views a lap, so a part is drawn only if it is in sight and has changed."""

    def __init__(self) -> None:
        super().__init__()
        self.plots, self.laps, self.field = LivePlots(), LapList(), FieldPanel()
        self._both = split((self.plots, 51), (column(self.laps, self.field), 49))
        fill(yielding(self), self._both, 0)
        self.field.hide()
        self._drawn: LiveView | None = None
        self._what_if: Plan | None = None
        self._forecast: Forecast | None = None

    def set_theme(self, theme: Theme) -> None:
        self.laps.theme = self.field.theme = theme
        for plot in self.findChildren(Plot):
            plot.set_theme(theme)
        self.field.table.viewport().update()
        self._drawn = None

    def show_view(
        self, view: LiveView, with_field: bool, what_if: Plan | None, forecast: Forecast | None
    ) -> None:
        self.show()
        if with_field == self.field.isHidden():
            self.laps.setVisible(not with_field)
            self.field.setVisible(with_field)
            self.plots.make_room_for_gaps(with_field)
            self._both.setSizes([4400, 5600] if with_field else [5100, 4900])
            self._drawn = None
        drawn, self._drawn = self._drawn, view
        self.laps.read_only = view.replay_steps is not None or view.storage.watching
        new_call = not drawn or drawn.briefing is not view.briefing
        new_plans = what_if is not self._what_if or (
            drawn and drawn.reference is not view.reference
        )
        new_forecast = forecast is not self._forecast
        self._what_if, self._forecast = what_if, forecast
        if new_call or new_plans:
            self.plots.show_briefing(view.briefing, view.reference, what_if)
        if not with_field:
            if new_call:
                self.laps.show_briefing(view.briefing)
            return
        if (
            new_forecast
            or not drawn
            or drawn.field != view.field
            or drawn.advice.car != view.advice.car
        ):
            self.field.show_view(view, forecast)
        if drawn is not view:
            self.plots.gaps.show_view(view)

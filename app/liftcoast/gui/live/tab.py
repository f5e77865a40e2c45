"""The Live tab: it shows each view that comes from the model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QTimer, Signal

from liftcoast.analysis.live_view import LiveView
from liftcoast.analysis.scenario import Scenario
from liftcoast.analysis.strategy import from_advice
from liftcoast.gui.jobs import JobThread
from liftcoast.gui.live.key_routing import KeyRouter
from liftcoast.gui.live.layout import LiveLayout
from liftcoast.gui.live.model_thread import ModelThread
from liftcoast.gui.live.studies import Studies
from liftcoast.gui.theme import Theme
from liftcoast.gui.widgets import settle_layouts
from liftcoast.pitwall.data_folder import DataFolder
from liftcoast.reports import live_tab, words
from liftcoast.reports.export import export
from liftcoast.reports.lap_log import write_lap_log

if TYPE_CHECKING:
    from liftcoast.gui.live.race_panel import RacePanel

_PLOTS_AFTER_MS = 20


class LiveTab(LiveLayout):
    """It decides nothing about the race."""

    shown = Signal()
    built = Signal()
    """The plots and tables, which come after the first call, are there."""

    def __init__(self, folder: DataFolder) -> None:
        super().__init__(folder.preferences.percent)
        thread = self.model_thread = ModelThread(self, folder)
        self.worker, self.run = thread.worker, thread.act
        self.studies = Studies(self, self.worker)
        self._router = KeyRouter(self, thread, self.studies)
        self.act, self.open = self._router.act, self._router.open
        thread.outdated.connect(self._mark_stale)
        thread.viewed.connect(self._show)
        thread.no_view.connect(self._show_no_call)
        thread.saved.connect(self.header.show_storage)
        thread.ticked.connect(self.header.show_ages)
        self.studies.changed.connect(self._show_studies)
        self.studies.ranked.connect(thread.look_again)
        self._router.redraw_wanted.connect(self._show_again)
        self._router.what_if_opened.connect(self._show_studies)
        self.race_panel_made.connect(self._fill_race_panel)
        for source in (self.worker.failed, self.studies.failed):
            source.connect(self.complain)

    def replay(self, path: Path) -> None:
        self.run(lambda model: model.open_replay(path), lambda _: self.replay_bar.rewind())

    def set_reference(self, scenario: Scenario, changes: dict[str, Any]) -> None:
        self.run(
            lambda model: model.choose_reference(scenario, changes),
            lambda _: self.say(f"The reference plan is now {scenario.name}."),
        )

    def export_sheet(self, path: Path, worker: JobThread) -> None:
        """On another worker, so that a lap entered meanwhile does not wait for it."""
        if self.view:
            strategy = from_advice(self.view.advice)
            worker.submit(
                lambda _: export(path, [strategy]),
                lambda _: self.say(f"Wrote {path}"),
                self.complain,
            )

    def export_log(self, path: Path) -> None:
        self.act(lambda keys: write_lap_log(path, keys.race, keys.car), f"Wrote {path}")

    def open_feed_form(self) -> None:
        self.show_setup(True)
        self.setup.setCurrentIndex(self.setup.count() - 1)
        named = self.view and self.view.advice.car
        (self.setup.feed.address if named else self.setup.feed.cars).setFocus()

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        if self.has_race_panel:
            self.race_panel.set_theme(theme)
        self.notices.set_theme(theme)
        self._show_again()

    def shut_down(self) -> None:
        self.studies.close()
        self.model_thread.close()

    def _mark_stale(self, why: str = "WORKING") -> None:
        self.is_fresh = False
        self.call_panel.mark_stale(why)
        self.options.mark_stale()
        self.what_if.show_working()
        self.count.show_choice(None)
        self.header.mark_saving()
        settle_layouts()

    def _show_no_call(self, message: str) -> None:
        self._mark_stale("NO CALL")
        self.studies.follow(None)
        self.race_panel.hide()
        if message:
            self.complain(message)

    def _show(self, view: LiveView) -> None:
        replaying, had_field = view.replay_steps is not None, self.has_field()
        crossed = self.is_fresh and self.view and view.advice.lap > self.view.advice.lap
        if crossed and self.entry.message.property("tone") in ("good", "muted"):
            self.entry.message.say("")  # it was about the lap before
        self._router.note_coming(view)
        self.view, self.is_fresh = view, True
        self.studies.follow(view)
        if had_field != bool(view.field.cars):
            self.fit_options()
        self.header.show_view(view)
        self.call_panel.show_view(view, self.entry.percent)
        for part in (self.entry, self.rehearsal, self.options, self.notices, self.replay_bar):
            part.show_view(view)
        if replaying == self.replay_bar.isHidden():
            self.entry.setVisible(not replaying)
            self.replay_bar.setVisible(replaying)
            self.replay_bar.slider.setFocus() if replaying else self.entry.take_focus()
        if not (had_field and view.field.cars):
            self.entry.keys["field"].setChecked(bool(view.field.cars))
        self._show_studies()
        if not self.has_race_panel:
            QTimer.singleShot(_PLOTS_AFTER_MS, self, lambda: self.race_panel)
        if self.setup.isVisible():
            self.setup.show_view(view)
        self.bases.say(
            f"Car {view.advice.car}: " * (len(view.calls) > 1) + live_tab.bases(view.advice)
        )
        ambient = f"ambient {view.advice.situation.ambient_c:g} °C"
        self.learned.say(words.DOT.join([ambient, words.learned_offsets(view.advice)]), "muted")
        settle_layouts()
        self.shown.emit()

    def _show_again(self) -> None:
        if view := self.fresh_view:
            self._show(view)

    def _fill_race_panel(self, panel: "RacePanel") -> None:
        if self.view:
            self._draw(panel, self.view)
        self.built.emit()

    def _show_studies(self) -> None:
        view, studies = self.view, self.studies
        if not (view and self.is_fresh):
            return
        self.call_panel.show_standing(view, studies.standing)
        self._router.what_ifs.show_view(view)
        if self.has_race_panel:
            self._draw(self.race_panel, view)

    def _draw(self, panel: "RacePanel", view: LiveView) -> None:
        answer, with_field = self.studies.answer, self.entry.keys["field"].isChecked()
        panel.show_view(view, with_field, answer.plan if answer else None, self.studies.forecast)

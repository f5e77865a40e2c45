"""The main window: its menus and its five tabs."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QTabWidget, QWidget

from liftcoast.analysis.launch import Launch, open_at_launch, rehearsal
from liftcoast.bundle.bundle import shipped_events, shipped_label
from liftcoast.bundle.manifest import MANIFEST_FILE
from liftcoast.errors import InputError
from liftcoast.fault_log import fault_log_path
from liftcoast.gui.jobs import JobThread
from liftcoast.gui.live.tab import LiveTab
from liftcoast.gui.theme import DARK, LIGHT
from liftcoast.gui.training_extra import MissingExtra, can_train
from liftcoast.gui.widgets import SHEET_FILTERS, choose_path, fill, scrolling
from liftcoast.pitwall.data_folder import DataFolder

if TYPE_CHECKING:
    from liftcoast.gui.compare.tab import CompareTab
    from liftcoast.gui.debrief.tab import DebriefTab
    from liftcoast.gui.model.tab import ModelTab
    from liftcoast.gui.new_event.tab import NewEventTab

_LEAST_TAB_SIZE = 1200, 580
"""On a smaller screen the tabs other than Live scroll, where their plots would be crushed."""


class MainWindow(QMainWindow):
    def __init__(self, folder: DataFolder) -> None:
        super().__init__()
        self.folder, self.exports = folder, JobThread(self)
        self._events_folder = folder.path / "events"
        self.live, self.tabs = LiveTab(folder), QTabWidget(documentMode=True)
        self.tabs.addTab(self.live, "Live")
        for name in ("Compare", "Model", "Debrief", "New event"):
            self.tabs.addTab(QWidget(), name)
        self.setCentralWidget(self.tabs)
        self.setWindowTitle("liftcoast")
        self._add_menus()
        self._apply_theme()
        self.tabs.currentChanged.connect(self._follow_live)
        self.tabs.currentChanged.connect(self._build_new_event)
        self.live.shown.connect(self._follow_live)

    # The other tabs are built on first sight, which keeps the launch short.
    @cached_property
    def compare(self) -> "CompareTab":
        from liftcoast.gui.compare.tab import CompareTab

        tab = CompareTab()
        tab.reference_chosen.connect(self.live.set_reference)
        tab.reference_chosen.connect(lambda: self.tabs.setCurrentIndex(0))
        self._place(1, tab)
        return tab

    @cached_property
    def model(self) -> "ModelTab":
        from liftcoast.gui.model.tab import ModelTab

        tab = ModelTab()
        tab.practice.applied.connect(self._apply_practice)
        tab.training.view.race_wanted.connect(self.new_race)
        tab.training.new_event_wanted.connect(self.begin_event)
        self._place(2, tab)
        return tab

    @cached_property
    def debrief(self) -> "DebriefTab":
        from liftcoast.gui.debrief.tab import DebriefTab

        tab = DebriefTab(self.folder)
        tab.next_race_wanted.connect(self.live.open)
        tab.next_race_wanted.connect(lambda: self.tabs.setCurrentIndex(0))
        self._place(3, tab)
        return tab

    @cached_property
    def new_event(self) -> "NewEventTab":
        from liftcoast.gui.new_event.tab import NewEventTab

        tab = NewEventTab(self._events_folder)
        tab.training.race_wanted.connect(self.new_race)
        self._place(4, tab)
        tab.redraw()
        return tab

    @cached_property
    def _missing_extra(self) -> MissingExtra:
        page = MissingExtra()
        self._place(4, page)
        return page

    def _build_new_event(self, index: int) -> QWidget | None:
        if index != 4:
            return None
        return self.new_event if can_train() else self._missing_extra

    def _place(self, index: int, tab: QWidget) -> None:
        page = self.tabs.widget(index)
        assert page
        if not tab.minimumWidth():
            tab.setMinimumSize(*_LEAST_TAB_SIZE)
        fill(page, scrolling(tab), 0)
        self._theme_plots(tab)

    def _theme_plots(self, tab: QWidget) -> None:
        from liftcoast.gui.plot import Plot  # the first call does not wait for plots

        for plot in tab.findChildren(Plot):
            plot.set_theme(self.live.theme)

    def _add_menus(self) -> None:
        race = self.menuBar().addMenu("&Race")
        view = self.menuBar().addMenu("&View")
        live = self.live
        new = race.addMenu("&New race")
        self._list_bundles(new)
        new.aboutToShow.connect(partial(self._list_bundles, new))
        race.addAction("New &event…", self.begin_event).setShortcut("Ctrl+Shift+N")
        race.addAction("Cars and timing &feed…", self._open_feed_form).setShortcut("Ctrl+F")
        race.addAction("Rehearse a &made-up race", self.rehearse)
        files: dict[str, tuple[Any, ...]] = {
            "&Open race…": ("Ctrl+O", self.open_race, "Race log (*.sqlite)", False),
            "&Replay a log…": ("Ctrl+R", live.replay, "Logs (*.csv *.xlsx *.sqlite)", False),
            "Export &sheet…": (
                "Ctrl+E",
                lambda path: live.export_sheet(path, self.exports),
                SHEET_FILTERS,
                True,
            ),
            "Export lap &log…": ("Ctrl+L", live.export_log, "Lap log (*.csv)", True),
        }
        for title, (key, *how) in files.items():
            race.addAction(title, partial(self._choose, title.replace("&", ""), *how)).setShortcut(
                key
            )
        race.addAction("&Quit", self.close).setShortcut("Ctrl+Q")
        for index in range(self.tabs.count()):
            view.addAction(
                self.tabs.tabText(index), partial(self.tabs.setCurrentIndex, index)
            ).setShortcut(f"Ctrl+{index + 1}")
        view.addAction("Light or dark &theme", partial(self.toggle, "light_theme")).setShortcut(
            "Ctrl+T"
        )
        view.addAction("Energy in kWh or &percent", partial(self.toggle, "percent")).setShortcut(
            "Ctrl+P"
        )

        self.menuBar().addMenu("&Help").addAction("Where the &fault log is", self._show_fault_log)

    def _list_bundles(self, menu: QMenu) -> None:
        """The shipped bundles, and those that were trained in the usual place."""
        menu.clear()
        for name in shipped_events():
            menu.addAction(shipped_label(name), partial(self.new_race, name))
        menu.addSeparator()
        for manifest in sorted(self._events_folder.glob(f"*/{MANIFEST_FILE}")):
            folder = manifest.parent
            menu.addAction(folder.name.replace("&", "&&"), partial(self.new_race, folder))
        menu.addAction(
            "From a &bundle folder…", lambda: choose_path(self, "Bundle folder", self.new_race)
        )

    def begin_event(self) -> None:
        self.tabs.setCurrentIndex(4)
        if can_train():
            self.new_event.begin()

    def _open_feed_form(self) -> None:
        self.tabs.setCurrentIndex(0)
        self.live.open_feed_form()

    def _show_fault_log(self) -> None:
        self.tabs.setCurrentIndex(0)
        path = fault_log_path()
        QApplication.clipboard().setText(str(path))
        written = "Unexpected errors are in" if path.exists() else "No error has been written to"
        self.live.say(f"{written} {path}. That path is now on the clipboard.", "")

    def _choose(self, title: str, chosen: Any, filters: str, save: bool) -> None:
        self.tabs.setCurrentIndex(0)
        choose_path(self, title, chosen, filters, save)

    def start(self, launch: Launch) -> None:
        self.tabs.setCurrentIndex(0)
        self.live.open(lambda model: open_at_launch(model, launch))

    def rehearse(self) -> None:
        self.start(rehearsal())

    def new_race(self, event: str | Path) -> None:
        self.tabs.setCurrentIndex(0)
        self.live.open(lambda model: model.new_race(event))

    def open_race(self, path: Path) -> None:
        self.live.open(lambda model: model.open_race(path))

    def toggle(self, preference: str) -> None:
        try:
            self.folder.remember(**{preference: not getattr(self.folder.preferences, preference)})
        except InputError as error:
            self.live.complain(str(error))
        self.live.entry.percent = self.folder.preferences.percent
        self.live.entry.show_unit()
        self._apply_theme()

    def _apply_theme(self) -> None:
        theme = LIGHT if self.folder.preferences.light_theme else DARK
        QApplication.setPalette(theme.palette())
        self.setStyleSheet(theme.style_sheet())
        self.live.set_theme(theme)
        for name in {"compare", "model", "debrief", "new_event"} & vars(self).keys():
            self._theme_plots(getattr(self, name))
            getattr(self, name).redraw()

    def _follow_live(self) -> None:
        if self.live.view is None:
            return
        advice = self.live.view.advice
        bundle, grid = advice.planner.bundle, advice.history[0].report
        self.setWindowTitle(f"liftcoast: {bundle.event.label}")
        if self.tabs.currentIndex() == 1:
            self.compare.inputs.follow(bundle, grid.changes, grid.battery_c)
        elif self.tabs.currentIndex() == 2:
            self.model.show_bundle(bundle)
        elif self.tabs.currentIndex() == 3:
            self.debrief.follow(advice)
        elif self.tabs.currentIndex() == 0 and not self.live.isAncestorOf(
            self.focusWidget() or self
        ):
            self.live.entry.take_focus()

    def _apply_practice(self, figures: dict[str, float]) -> None:
        self.live.act(lambda keys: keys.use_practice(figures), "The fit to practice is in use.")
        self.tabs.setCurrentIndex(0)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.live.shut_down()
        self.exports.close()
        for name in {"compare", "debrief"} & vars(self).keys():
            getattr(self, name).worker.close()
        for name in {"model", "new_event"} & vars(self).keys():
            getattr(self, name).shut_down()
        super().closeEvent(event)

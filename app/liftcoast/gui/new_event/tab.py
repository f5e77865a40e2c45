"""The New event tab: its four steps, the saving between them, and what the checks found."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QTabWidget, QWidget

from liftcoast.bundle.manifest import EVENT_FILE, MANIFEST_FILE
from liftcoast.errors import InputError
from liftcoast.event.review import Review
from liftcoast.gui.model.training_view import TrainingView
from liftcoast.gui.new_event.circuit_step import CircuitStep
from liftcoast.gui.new_event.draft import Draft, bundle_folder
from liftcoast.gui.new_event.fit_step import FitStep
from liftcoast.gui.new_event.rules_step import RulesStep
from liftcoast.gui.training_command import Outcome, TrainingCommand
from liftcoast.gui.widgets import Text, button, choose_path, column, fill, row

CIRCUIT, RULES, FIT, TRAIN = range(4)


class NewEventTab(QWidget):
    """The first two steps change the draft. The last two work on its file, so it is saved for them."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self.draft = folder, Draft(folder)
        self.checker = TrainingCommand(self)
        self.review: Review | None = None
        self._saving, self._warned = False, False
        self.circuit, self.rules = CircuitStep(self.draft), RulesStep(self.draft)
        self.fit, self.training = FitStep(self.draft), TrainingView()
        self.message, self.summary = Text(wrap=True), Text(wrap=True)
        self.refusals, self.cautions = Text("", "bad", wrap=True), Text("", "caution", wrap=True)
        self.back = button("&Back", lambda: self.steps.setCurrentIndex(self.step - 1))
        self.next = button("&Next", self._next)
        self.save = button("&Save and check", self._save)
        self.afresh = button("Start afresh", self._start_afresh)
        self.open = button("Open an event…", self._ask_for_event)
        self.show_folder = button("Show its folder", self._show_folder)
        self.steps = QTabWidget(documentMode=True)
        self._lay_out()
        self.steps.currentChanged.connect(self._step_changed)
        self.circuit.changed.connect(self._edited)
        self.circuit.said.connect(self._say)
        self.circuit.log_chosen.connect(self.fit.use_log)
        self.rules.changed.connect(self._edited)
        self.fit.written.connect(self._read_again)
        self.fit.running_changed.connect(self._show_state)
        self.training.running_changed.connect(self._show_state)
        self._show_draft()

    def _lay_out(self) -> None:
        training = QWidget()
        fill(training, self.training)
        titles = "1  Circuit", "2  Rules", "3  Fit", "4  Train and race"
        for page, title in zip((self.circuit, self.rules, self.fit, training), titles, strict=True):
            self.steps.addTab(page, title)
        files = self.afresh, self.open, self.show_folder
        buttons = row(*files, None, self.save, self.back, self.next)
        words = self.summary, self.refusals, self.cautions, self.message
        fill(self, column(self.steps, *words, buttons, stretch=self.steps))

    @property
    def step(self) -> int:
        return self.steps.currentIndex()

    @property
    def _working(self) -> bool:
        """Whether a command is using the event's file."""
        return self._saving or self.fit.command.running or self.training.command.running

    def begin(self) -> None:
        """A new event, unless one is still in the making."""
        if self.training.open.isEnabled() and not (self._working or self.draft.changed):
            self._start_afresh()
        if not self.circuit.map.map:
            self.circuit.first_input.setFocus()

    def open_event(self, path: Path) -> None:
        try:
            if self._working:
                raise InputError("Another event cannot be opened until this one's work has ended.")
            if path.name == EVENT_FILE and path.with_name(MANIFEST_FILE).is_file():
                raise InputError(
                    f"{path} is a bundle's own copy, which must stay as it is. Open the event file "
                    "that it was trained from, which is usually beside the bundle's folder."
                )
            draft = Draft(self._folder, path.absolute())
        except InputError as error:
            self._say(str(error), "bad")
            return
        self._take_up(draft)
        self._read_again()

    def _start_afresh(self) -> None:
        if self._may_drop_draft():
            self._take_up(Draft(self._folder))

    def _ask_for_event(self) -> None:
        if self._may_drop_draft():
            folder = self.draft.path.parent
            choose_path(self, "Event file", self.open_event, "Event (*.toml)", folder=folder)

    def _may_drop_draft(self) -> bool:
        if self.circuit.map.map and self.draft.changed and not self._warned:
            self._say(
                "This event has changes that are not saved. Press again to drop them.", "caution"
            )
            self._warned = True
            return False
        return True

    def _take_up(self, draft: Draft) -> None:
        self.checker.drop()
        self.draft, self.review = draft, None
        self.steps.setCurrentIndex(CIRCUIT)
        self._say("")
        self._show_draft()

    def _show_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self.draft.path.parent))

    def _next(self) -> None:
        if self.step == RULES and self.draft.changed:
            self._save(then=partial(self.steps.setCurrentIndex, FIT))
        else:
            self.steps.setCurrentIndex(self.step + 1)

    def _step_changed(self) -> None:
        if self.step >= FIT and (self.draft.changed or self._complaint()) and not self._saving:
            self._save()
        self._show_state()

    def _complaint(self) -> str:
        return self.circuit.complaint or self.rules.form.complaint

    def _edited(self) -> None:
        self._say(self._complaint(), "bad")
        self._show_state()

    def _save(self, then: Callable[[], Any] | None = None) -> None:
        for form in (self.circuit.form, self.circuit.names, self.rules.form):
            form.finish_typing()
        if complaint := self._complaint():
            self.steps.setCurrentIndex(CIRCUIT if self.circuit.complaint else RULES)
            self._say(f"Put this right first. {complaint}", "bad")
            return
        self._saving = True
        self._say("Saving, and simulating a few laps to check the event…")
        saved = partial(self._saved, self.draft.path, then)
        self.checker.start(self.draft.saving_arguments(), saved)
        self._show_state()

    def _saved(self, path: Path, then: Callable[[], Any] | None, outcome: Outcome) -> None:
        self._saving = False
        if outcome.succeeded:
            self.draft.read_back(path)
            self._say(f"Saved as {path}.", "muted")
        else:
            self.steps.setCurrentIndex(min(self.step, RULES))
        self._checked(outcome)
        if then and self.review and not self.review.refusals:
            then()
        if self.isVisible():
            (self.training.start if self.step == TRAIN else self.next).setFocus()

    def _read_again(self) -> None:
        """The file has been opened, or changed by a fit, which may give it another racing line."""
        assert self.draft.saved
        self.draft.read_back(self.draft.saved)
        self.review = None
        self.circuit.read_saved_circuit()
        self.checker.start(["check", "--json", self.draft.saved], self._checked)
        self._show_draft()

    def _checked(self, outcome: Outcome) -> None:
        self.review = (
            msgspec.json.decode(outcome.answer, type=Review) if outcome.succeeded else None
        )
        if outcome.complaint:
            self._say(outcome.complaint, "bad")
        self._show_draft()

    def _say(self, message: str, tone: str = "") -> None:
        self._warned = False
        self.message.say(message, tone)
        self.message.setVisible(bool(message))

    def _show_draft(self) -> None:
        draft = self.draft
        for step in (self.circuit, self.rules, self.fit):
            step.show_draft(draft)
        self.training.show_event(str(draft.saved or ""), bundle_folder(draft.path))
        self._show_state()

    def _show_state(self) -> None:
        draft, working, has_map = self.draft, self._working, self.circuit.is_settled
        if not has_map:  # or Qt would go through the steps as each is disabled
            self.steps.setCurrentIndex(CIRCUIT)
        for step in (RULES, FIT, TRAIN):
            self.steps.setTabEnabled(step, has_map)
        for widget in (self.circuit, self.rules, self.afresh, self.open):
            widget.setEnabled(not working)
        ready = bool(draft.saved) and not (self._saving or draft.changed)
        self.fit.setEnabled(ready and not self.training.command.running)
        self.training.setEnabled(ready and not self.fit.command.running)
        self.save.setEnabled(has_map and not working)
        self.show_folder.setEnabled(bool(draft.saved))
        self.back.setEnabled(self.step > CIRCUIT)
        self.next.setEnabled(has_map and self.step < TRAIN and not self._saving)
        self.next.setText("S&kip the fit" if self.step == FIT and not self.fit.fit else "&Next")
        self._show_review()

    def _show_review(self) -> None:
        """Findings stay in view while they are being put right, marked as no longer fresh."""
        draft, review = self.draft, self.review or Review("", ())
        cautions = [finding.text for finding in review.findings if not finding.refused]
        if self.review and not (draft.laps_given or draft.event.rules.clock):
            cautions.append("The number of laps is a guess. Give the bulletin's under Rules.")
        summary = review.summary or "Checking the event…" * (
            self.checker.running and not self._saving
        )
        texts = {
            self.summary: "Before the last changes: " * bool(self.review and draft.changed)
            + summary,
            self.refusals: "\n".join(f"It cannot be trained. {text}" for text in review.refusals),
            self.cautions: "\n".join(f"Check this. {text}" for text in cautions),
        }
        for label, text in texts.items():
            label.setText(text)
            label.setVisible(bool(text))

    def redraw(self) -> None:
        self.fit.redraw()
        self.training.redraw()
        self.circuit.map.theme = self.fit.traces.theme
        self.circuit.map.update()

    def shut_down(self) -> None:
        self.training.shut_down()
        for command in (self.checker, self.circuit.reader, self.fit.command):
            command.drop()

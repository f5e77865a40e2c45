"""The line for a what-if with its answer, and the choice of a lap count that is in doubt."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from liftcoast.analysis.what_if import StandingAnswers, WhatIf
from liftcoast.analysis.what_if_lap_count import CountChoice
from liftcoast.analysis.what_if_places import Places
from liftcoast.analysis.what_if_questions import MOST_LINE_CHARACTERS
from liftcoast.gui.theme import digits_font
from liftcoast.gui.widgets import Text, column, fill, row
from liftcoast.reports import what_if as report
from liftcoast.reports.words import DOT


class WhatIfPanel(QWidget):
    """It is hidden until it is asked for. The live call stays above it."""

    def __init__(self) -> None:
        super().__init__()
        self.line = QLineEdit(maxLength=MOST_LINE_CHARACTERS, placeholderText="what if, then Enter")
        self.line.setAccessibleName("what if")
        self.line.setFixedWidth(150)
        self.answer = Text(font=digits_font(10.5, bold=True), wrap=True)
        self.details = Text(wrap=True)
        self.adopt, self.drop = QPushButton("U adopt"), QPushButton("Esc drop")
        for key in (self.adopt, self.drop):
            key.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        top = row(self.line, self.answer, self.adopt, self.drop, stretch=self.answer)
        fill(self, column(top, self.details), 0)
        self.hide()

    def show_standing(self, standing: StandingAnswers | None) -> None:
        """While nothing is asked."""
        ready = [f"{report.title(a)}: {report.summary(a)}" for a in standing or () if a]
        self._say(f"Try {report.hint()}", "muted", ". ".join(ready), "")

    def show_working(self) -> None:
        self._say("WHAT IF …", "muted", " ", "")

    def show_refusal(self, why: str) -> None:
        self._say("WHAT IF: no answer", "bad", why, "bad")

    def show_answer(self, answer: WhatIf, places: Places | None) -> None:
        said = [f"WHAT IF {report.title(answer)}: {report.summary(answer)}"]
        said += [f"{report.places_text(places)}, simulated"] if places else []
        cautions = report.cautions(answer)
        more = [report.details(answer), *cautions, report.adopting(answer)]
        self._say(
            DOT.join(said),
            "good" if answer.plan.feasible else "bad",
            DOT.join(filter(None, more)),
            "caution" if cautions else "",
        )
        self.adopt.setEnabled(bool(answer.changes))

    def _say(self, answer: str, tone: str, details: str, details_tone: str) -> None:
        self.answer.say(answer, tone)
        self.details.say(details, details_tone)
        self.adopt.setEnabled(False)


class CountPanel(QWidget):
    """It is in sight only while the lap count is in doubt."""

    def __init__(self) -> None:
        super().__init__()
        self.text, self.choose = Text(font=digits_font(10), wrap=True), QPushButton("L")
        self.choose.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        fill(self, row(self.choose, self.text, stretch=self.text), 0)
        self.hide()

    def show_choice(self, choice: CountChoice | None) -> None:
        """None while it is being worked out."""
        self.choose.setEnabled(choice is not None)
        if choice is None:
            self.text.say("Lap count in doubt …", "muted")
            return
        shorter, longer = f"to {choice.likeliest}", f"{choice.covered}"
        self.choose.setText(f"L drive {shorter}" if choice.covering else f"L cover {longer}")
        state = f"COVERING {longer}" if choice.covering else f"DRIVING {shorter.upper()}"
        self.text.say(
            f"{state}: {report.count_choice_text(choice)}", "" if choice.covering else "caution"
        )

"""Each car's call in large figures with its reason beside it, and the figures behind the call."""

from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QWidget

from liftcoast.analysis.live_view import LiveView
from liftcoast.analysis.what_if import StandingAnswers
from liftcoast.facts.decisions import MOST_TEAM_CARS
from liftcoast.feeds.live.adapter import printable
from liftcoast.gui.theme import digits_font
from liftcoast.gui.widgets import Line, Text, column, fill, row, yielding
from liftcoast.pitwall.advice import Advice
from liftcoast.reports import live_tab, words

_ROOMY_WIDTH = 1150
_TWO_LINES_HEIGHT = 32


class CallLine(QWidget):
    """One car's call."""

    def __init__(self) -> None:
        super().__init__()
        self.car, self.call, self.q_mode, self.decision = Text(), Text(), Text(), Text()
        self.other_unit, self.headline, self.reason = Text(), Text(), Line(wrap=True)
        self.standing = Text()
        self._marks = row(self.standing, self.headline, None)
        self._beside = yielding(column(self._marks, self.reason, stretch=self.reason))
        self._beside.setContentsMargins(14, 0, 0, 0)
        if layout := self._beside.layout():
            layout.setSpacing(0)
        parts = self.car, self.call, self.other_unit, self.q_mode, self.decision, self._beside
        fill(self, row(*parts, stretch=self._beside), 0)

    def set_size(self, points: float) -> None:
        font = digits_font(points, bold=True)
        for label in (self.car, self.call, self.q_mode, self.decision):
            label.setFont(font)
        self.other_unit.setFont(digits_font(max(points / 2.2, 8)))
        for label in (self.standing, self.headline):
            label.setFont(digits_font(max(points / 2.2, 8), bold=True))
        self.reason.setFont(digits_font(max(points / 2.6, 9.5 if points > 14 else 7.5)))
        self.setFixedHeight(QFontMetrics(font).height())
        self._fit_reason()

    def _fit_reason(self) -> None:
        """The marks go first. On a line too low for both, the reason gives way to them."""
        marked = bool(self.headline.text() or self.standing.text())
        roomy = self.maximumHeight() >= _TWO_LINES_HEIGHT
        self._marks.setVisible(marked)
        self.reason.setWordWrap(roomy and not marked)
        self.reason.setVisible(roomy or not marked)

    def mark_stale(self, why: str) -> None:
        self.call.say(f"{why} …", "muted")
        for label in (self.other_unit, self.q_mode, self.decision, self.headline, self.reason):
            label.say("")
        self.standing.say("")

    def show_advice(self, advice: Advice, view: LiveView, percent: bool) -> None:
        plan, call, entered_for = advice.plan, advice.printed.call, advice is view.advice
        tone = "bad" if plan.problems else ""
        self.car.setVisible(len(view.calls) > 1)
        number = printable(advice.car, 8).rjust(max(map(len, view.calls)))
        self.car.say(
            f"{'►' if entered_for else ' '}{number} ", "chosen" if entered_for else "muted"
        )
        if call:
            units = f"{call.epl_kwh:.2f} kWh", f"{100 * call.epl_kwh / plan.rules.energy_kwh:.2f} %"
            self.call.say(f"LAP {call.lap}  {units[percent]}", tone)
            self.other_unit.say(f" {units[not percent]}", "muted")
            self.q_mode.say(f" Q {call.q_mode:.2f} ", tone)
        else:
            self.call.say("CHEQUERED FLAG ", tone)
            self.other_unit.say("")
            self.q_mode.say("")
        acts = call and (call.attack or call.boost_kwh)
        usual_tone = "attack" if acts else "muted"
        self.decision.say(
            live_tab.decision(advice), tone or (usual_tone if plan.feasible else "caution")
        )
        self.headline.say(words.DOT.join(live_tab.headlines(advice)), "caution")
        self.standing.say(*live_tab.standing_of_call(view, advice.car))
        self.standing.setVisible(bool(self.standing.text()))
        self._fit_reason()
        self.reason.say(live_tab.reason(advice, view.field))


class CallPanel(QWidget):
    """The calls of the team's cars. The smaller figures are those of the car that is entered for."""

    def __init__(self) -> None:
        super().__init__()
        self.lines = [CallLine() for _ in range(MOST_TEAM_CARS)]
        self.lengths, self.prices = Line(font=digits_font(10.5)), Text(tone="muted")
        self._cars = 1
        self.lines[1].hide()
        fill(self, column(*self.lines, self.lengths, self.prices), 0)

    def resizeEvent(self, event: object) -> None:
        self._fit()

    def _fit(self) -> None:
        points = (26 if self._cars == 1 else 22) * min(self.width() / _ROOMY_WIDTH, 1.3) - 3
        for line in self.lines:
            line.set_size(max(points, 9))
        roomy = self.width() >= _ROOMY_WIDTH
        self.lengths.setFont(digits_font(10.5 if roomy else 7))
        self.prices.setVisible(roomy)

    def mark_stale(self, why: str = "WORKING") -> None:
        """The old figures leave the screen at once, so they cannot be read out by mistake."""
        for line in self.lines:
            line.mark_stale(why)
        self.lengths.say(" ")
        self.prices.say(" ", "muted")

    def show_view(self, view: LiveView, percent: bool) -> None:
        if self._cars != len(view.calls):
            self._cars = len(view.calls)
            self.lines[1].setVisible(self._cars > 1)
            self._fit()
        for line, advice in zip(self.lines, view.calls.values(), strict=False):
            line.show_advice(advice, view, percent)
        plan, explanation = view.advice.plan, view.briefing.explanation
        prices = [" "]
        if explanation:
            thermal = view.advice.planner.bundle.manifest.thermal
            prices = [words.at_the_flag(plan, thermal), words.prices(plan, explanation)]
        self.prices.say(words.DOT.join(prices), "muted")

    def show_standing(self, view: LiveView, standing: StandingAnswers | None) -> None:
        """The answers that are always ready. That for a safety car comes a moment after the call."""
        lengths = live_tab.last_lap_and_other_lengths(view.briefing)
        said = filter(None, [lengths, live_tab.safety_car_now(view.advice, standing)])
        self.lengths.say(words.DOT.join(said) or " ")

"""The top of the Live tab: where the race stands, the call, and what stands behind it."""

from PySide6.QtWidgets import QWidget

from liftcoast.gui.theme import digits_font
from liftcoast.gui.widgets import Text, column, fill, row
from liftcoast.pitwall.briefing import Briefing
from liftcoast.reports import words

_ROOMY_WIDTH = 1150


class CallPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.position = Text(font=digits_font(10.5, bold=True))
        self.saved = Text(tone="muted")
        self.call, self.attack = Text(), Text()
        self.lengths, self.reasons = Text(font=digits_font(10.5)), Text(tone="muted")
        top = row(self.position, self.saved, stretch=self.position)
        fill(self, column(top, row(self.call, self.attack, None), self.lengths, self.reasons), 0)

    def resizeEvent(self, event: object) -> None:
        font = digits_font(max(26 * min(self.width() / _ROOMY_WIDTH, 1.3) - 2, 9), bold=True)
        self.call.setFont(font)
        self.attack.setFont(font)

    def mark_stale(self, why: str = "WORKING") -> None:
        """The old figures leave the screen at once, so they cannot be read out by mistake."""
        self.call.say(f"{why} …", "muted")
        for label in (self.attack, self.lengths, self.reasons):
            label.say(" ")

    def show_briefing(self, briefing: Briefing) -> None:
        advice = briefing.advice
        plan, call, green = advice.plan, advice.printed.call, advice.outlook.flag == "green"
        position = f"{advice.planner.bundle.event.label}{words.DOT}{words.race_position(advice)}"
        self.position.say(position, "" if green else "caution")
        if call is None or briefing.explanation is None:
            self.call.say(
                "CHEQUERED FLAG" + "  NOT FEASIBLE" * (not plan.feasible),
                "" if plan.feasible else "bad",
            )
            self.attack.say("")
            self.lengths.say(
                words.other_length("one lap more", plan, briefing.one_more)
                if advice.count.doubt
                else " "
            )
            self.reasons.say(" ")
            return
        share = f"{100 * call.epl_kwh / plan.rules.energy_kwh:.1f} %"
        self.call.say(
            f"LAP {call.lap}  {call.epl_kwh:.2f} kWh {share}  Q {call.q_mode:.2f} ",
            "" if plan.feasible else "bad",
        )
        note = words.lap_note(call).upper() or "NO ATTACK"
        if plan.feasible:
            self.attack.say(note, "attack" if call.attack or call.boost_kwh else "muted")
        else:
            self.attack.say(
                "NOT FEASIBLE" + f" {note}" * bool(call.attack or call.boost_kwh), "bad"
            )
        lengths = [
            words.other_length(*pair)
            for pair in (
                ("one lap more", plan, briefing.one_more),
                ("one fewer", plan, briefing.one_fewer),
            )
        ]
        stop = plan.boost_lap
        self.lengths.say(
            words.DOT.join(lengths + ([f"Pit Boost after lap {stop.lap}"] if stop else []))
        )
        self.reasons.say(
            words.DOT.join(
                [
                    words.attack_advice(plan, briefing.explanation),
                    words.prices(plan, briefing.explanation),
                ]
            )
        )

"""Race control's figures, the engineer's settings and the rules, all editable at any time."""

from typing import Any

import msgspec
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget

from liftcoast.analysis.live_view import LiveView
from liftcoast.errors import InputError
from liftcoast.feeds.values import parse_count, parse_laps, parse_list, parse_seconds
from liftcoast.gui.form import Form, FormField
from liftcoast.gui.live.feed_form import FeedForm
from liftcoast.gui.widgets import button, column, scrolling
from liftcoast.reports.wishes import parse_wishes, typed_wishes


def _splits(text: str, name: str) -> list[list[float]]:
    return [
        [parse_seconds(time, name) for time in part.replace("+", " ").split()]
        for part in text.split(";")
    ]


def _boost_options(text: str, name: str) -> list[dict[str, float]]:
    pairs = [parse_list(part, name) for part in text.split(";")]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{name} is {text!r}; allowed is kWh and seconds, such as 4.05 30; 3.2 25")
    return [{"kwh": kwh, "stop_s": stop_s} for kwh, stop_s in pairs]


class _AddedLaps(int):
    """Laps on top of the scheduled ones, as `+2` gives them."""


def _race_laps(text: str, name: str) -> int:
    laps = parse_count(text, name)
    return _AddedLaps(laps) if text.strip().startswith("+") else laps


_READINGS: list[FormField | str] = [
    "Conditions",
    FormField("ambient_c", "Ambient °C"),
    FormField("battery_c", "Battery °C"),
    "Neutralisation",
    FormField("neutral_so_far", "Out so far, s", parse_seconds),
    FormField("neutral_expected", "Expected length, s", parse_seconds),
    "Official, in total",
    FormField("official_laps", "Race laps, or +2", _race_laps),
    FormField("time_remaining", "Time remaining", parse_seconds),
    FormField("official_deduction_kwh", "Deducted kWh"),
    FormField("official_added_time", "Added time, s", parse_seconds),
    FormField("laps_down", "Laps down", parse_count),
    FormField("attacks_left", "Attacks left", parse_count),
    FormField("attack_laps_left", "Attack laps running"),
]
_SETTINGS: list[FormField | str] = [
    "Margins",
    FormField("reserve_kwh", "Reserve kWh"),
    FormField("margin_c", "Temperature °C"),
    FormField("energy_only", "Plan on energy alone", bool),
    FormField("may_unlap", "Cover unlapping", bool),
    "Choices",
    FormField("q_positions", "Q switch positions", parse_list, ()),
    FormField("attack_on", "Attack on laps", parse_laps, ()),
    FormField("attack_s", "Its time, s", parse_seconds),
    FormField("no_attack_on", "No attack on laps", parse_laps, ()),
    FormField("boost_on", "Pit Boost on lap", parse_count),
    FormField("boost_kwh", "Its amount, kWh"),
    FormField("no_boost_on", "No boost on laps", parse_laps, ()),
    "Energy, as laps: kWh",
    FormField("energy_after", "Bank after lap", parse_wishes, {}),
    FormField("extra_kwh", "Extra on laps", parse_wishes, {}),
    "The car",
    FormField("tow_pct", "Tow saves, %", blank=0),
    FormField("wet", "Wet", bool),
    FormField("frozen", "Freeze learning", bool),
    "Learning starts from",
    FormField("pace_s", "Pace, s a lap", blank=0),
    FormField("heat_scale", "Heating ×", blank=1),
    FormField("cooling_scale", "Cooling ×", blank=1),
    FormField("bias_kwh", "Driver's bias kWh", blank=0),
]
RULES: list[FormField | str] = [
    "Race",
    FormField("laps", "Laps", parse_count),
    FormField("time_cap_s", "Time cap, s", parse_seconds),
    FormField("clock.duration_s", "Or time, s", parse_seconds),
    FormField("clock.extra_laps", "Laps after time", parse_count),
    FormField("clock.stops_under_red", "Red stops the clock", bool),
    FormField("energy_kwh", "Allowance kWh"),
    FormField("battery_limit_c", "Battery limit °C"),
    FormField("min_lap_kwh", "Least kWh a lap", blank=0),
    FormField("dash_includes_deductions", "Dash has deductions", bool),
    FormField("typical_lap_s", "Typical lap, s", parse_seconds),
    FormField("start.extra_s", "Start costs, s", blank=0),
    FormField("start.extra_kwh", "Start costs, kWh", blank=0),
    "Attack mode",
    FormField("attack.count", "Activations", parse_count),
    FormField("attack.splits_s", "Splits, s", _splits, ()),
    FormField("attack.laps", "Or laps each", parse_count),
    FormField("attack.first_lap", "First lap", parse_count),
    FormField("attack.barred_laps", "Barred laps", parse_laps, ()),
    FormField("attack.detour_s", "Detour, s", blank=0),
    FormField("attack.frozen_when_neutral", "Frozen under SC", bool),
    FormField("attack.may_overrun_flag", "May overrun flag", bool),
    "After SC or FCY",
    FormField("neutralisation.remedy", "Remedy", ("none", "energy", "time", "laps")),
    FormField("neutralisation.kwh_per_minute", "kWh a minute"),
    FormField("neutralisation.deduct_until_s", "Deduct until, s", parse_seconds),
    FormField("neutralisation.seconds_per_minute", "Seconds a minute"),
    FormField("neutralisation.most_added_s", "Most added, s", parse_seconds),
    FormField("neutralisation.reference_lap_s", "Reference lap, s", parse_seconds),
    FormField("neutralisation.most_added_laps", "Most added laps", parse_count),
    FormField("neutralisation.lap_s", "SC lap, s", parse_seconds),
    FormField("neutralisation.lap_kwh", "SC lap, kWh"),
    "Pit Boost",
    FormField("pit_boost.options", "kWh and stop s", _boost_options),
    FormField("pit_boost.pit_lane_s", "Pit lane, s"),
    FormField("pit_boost.window", "Window, shares", parse_list),
    FormField("pit_boost.heat_c_per_kwh", "°C a kWh", blank=0),
    "Built into the bundle",
    FormField("race_power_kw", "Race power kW"),
    FormField("attack_power_kw", "Attack power kW"),
]


LABELS = {
    field.name: f"“{field.label}”"
    for field in (*RULES, *_SETTINGS, *_READINGS)
    if isinstance(field, FormField)
}
_WISHES = {"energy_after": "20: 19.5", "extra_kwh": "10-12: 0.1"}


class SetupPanel(QTabWidget):
    amended = Signal(object)
    changed = Signal(object)
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__(documentMode=True)
        self.readings, self.settings, self.rules = Form(_READINGS), Form(_SETTINGS), Form(RULES)
        self.feed = FeedForm()
        for name, example in _WISHES.items():
            self.settings.inputs[name].setPlaceholderText(f"such as {example}")
        self._forgotten = self._scheduled_laps = 0
        self.forget = button(
            "Reset what was learned", lambda: self.changed.emit({"resets": self._forgotten + 1})
        )
        self.addTab(scrolling(self.readings), "Race control")
        self.addTab(scrolling(column(self.settings, self.forget, None)), "Settings")
        self.addTab(scrolling(self.rules), "Rules")
        self.addTab(scrolling(self.feed), "Feed")
        self.readings.edited.connect(self._reading_edited)
        self.settings.edited.connect(lambda name, value: self.changed.emit({name: value}))
        self.rules.edited.connect(self._rule_edited)
        for form in (self.readings, self.settings, self.rules):
            form.refused.connect(self.refused)

    def take_focus(self) -> None:
        self.setCurrentIndex(0)
        self.readings.inputs["ambient_c"].setFocus()

    def _reading_edited(self, name: str, value: Any) -> None:
        if isinstance(value, _AddedLaps):
            value = self._scheduled_laps + value
        self.amended.emit({name: value})

    def _rule_edited(self, name: str, value: Any) -> None:
        if value is None and name in ("clock.duration_s", "pit_boost.options"):
            name = name.partition(".")[0]  # without it, the whole rule goes
        self.changed.emit({f"rules.{name}": value})

    def show_view(self, view: LiveView) -> None:
        advice, situation = view.advice, view.advice.situation
        self._forgotten, rules = situation.settings.resets, situation.rules
        self._scheduled_laps = advice.count.likeliest if rules.clock else rules.laps
        self.feed.show_view(view)
        car = msgspec.to_builtins(advice.planner.bundle.event.car)
        self.readings.show_values(msgspec.to_builtins(situation.report))
        standing = {
            "ambient_c": situation.ambient_c,
            "battery_c": round(situation.battery_c, 1),
            "neutral_expected": round(advice.outlook.expected_s),
            "official_laps": advice.count.likeliest,
            "official_deduction_kwh": advice.deducted_kwh,
            "official_added_time": situation.neutralisations.added_s(
                situation.rules.neutralisation
            ),
            "attacks_left": situation.attacks.left(situation.rules),
            "attack_laps_left": round(situation.attacks.laps_running, 2),
        }
        for name, value in standing.items():
            self.readings.inputs[name].setPlaceholderText(f"{value:g}")
        wishes = {name: typed_wishes(getattr(situation.settings, name)) for name in _WISHES}
        self.settings.show_values(msgspec.to_builtins(situation.settings) | wishes)
        self.rules.show_values(car | msgspec.to_builtins(situation.rules))

"""The figures of a race bulletin as the form has them, and as the event has them."""

from typing import Any

import msgspec

from liftcoast.errors import InputError
from liftcoast.event.editing import LAPS
from liftcoast.event.event import Event
from liftcoast.event.rules import BoostOption, Clock, PitBoost
from liftcoast.feeds.values import parse_number, parse_seconds
from liftcoast.gui.form import FormField
from liftcoast.gui.live.setup_panel import RULES

_RUN_TO, _HAS_BOOST = "run_to", "has_boost"
_WINDOW_OPENS, _WINDOW_CLOSES = "window_opens", "window_closes"
_TO_LAPS, _TO_CLOCK = "a number of laps", "the clock"
_REMEDY, _SPLITS = "rules.neutralisation.remedy", "rules.attack.splits_s"
_REMEDIES = {
    "none": "nothing",
    "energy": "deducts energy",
    "time": "adds time",
    "laps": "adds laps",
}
_ONLY_WITH_REMEDY = {
    "kwh_per_minute": "energy",
    "deduct_until_s": "energy",
    "seconds_per_minute": "time",
    "most_added_s": "time",
    "reference_lap_s": "laps",
    "most_added_laps": "laps",
}
_GEN3_BOOST = PitBoost(options=(BoostOption(kwh=3.85, stop_s=34.0),))
_OF_SETUP_PANEL = {field.name: field for field in RULES if isinstance(field, FormField)}


def _minutes(text: str, name: str) -> float:
    """As seconds. `3:30` is three and a half minutes."""
    return parse_seconds(text, name) if ":" in text else 60 * parse_number(text, name)


def _splits(text: str, name: str) -> list[list[float]]:
    parts = text.replace(" or ", ";").split(";")
    return [[_minutes(time, name) for time in part.replace("+", " ").split()] for part in parts]


def _percent(text: str, name: str) -> float:
    percent = parse_number(text, name, "%")
    if not 0 <= percent <= 100:
        raise InputError(f"{name} is {percent:g}; allowed is 0 to 100")
    return percent / 100


_SCALES: dict[object, float] = {_minutes: 1 / 60, _percent: 100}
"""From the event's unit to the form's, by a field's parser."""


def _rule(name: str, label: str, kind: Any = None) -> FormField:
    """A rule of the race's setup panel, with the fuller label that there is room for here."""
    field = _OF_SETUP_PANEL[name]
    return field._replace(name=f"rules.{name}", label=label, kind=kind or field.kind)


COLUMNS: tuple[list[FormField | str], ...] = (
    [
        "Race",
        FormField(_RUN_TO, "It is run to", (_TO_LAPS, _TO_CLOCK)),
        _rule("laps", "Laps"),
        _rule("time_cap_s", "Time cap, minutes", _minutes),
        _rule("clock.duration_s", "Race time, minutes", _minutes),
        _rule("clock.extra_laps", "Laps after time is up"),
        _rule("clock.stops_under_red", "A red flag stops the clock"),
        "Energy",
        _rule("energy_kwh", "Allowance, kWh"),
        _rule("min_lap_kwh", "Least charged for a lap, kWh"),
        FormField("car.regen_credit", "Regenerated energy counts, %", _percent),
        "Car",
        FormField("car.race_power_kw", "Race power, kW"),
        FormField("car.attack_power_kw", "Attack power, kW"),
        FormField("qualifying.power_kw", "Qualifying power, kW"),
        FormField("car.regen_power_kw", "Regeneration in use, kW"),
        FormField("car.mass_kg", "Mass with the driver, kg"),
    ],
    [
        "Attack mode",
        _rule("attack.count", "Activations"),
        _rule("attack.splits_s", "Splits, minutes", _splits),
        _rule("attack.laps", "Or laps for each"),
        _rule("attack.first_lap", "Allowed from lap"),
        _rule("attack.barred_laps", "Barred on laps"),
        _rule("attack.detour_s", "The detour costs, s"),
        _rule("attack.frozen_when_neutral", "Timer stops when neutralised"),
        _rule("attack.may_overrun_flag", "Time may be left at the flag"),
        "Pit Boost",
        FormField(_HAS_BOOST, "A stop is compulsory", bool),
        _rule("pit_boost.options", "Each choice: kWh, stop in s"),
        FormField(_WINDOW_OPENS, "Window opens at, % left", _percent),
        FormField(_WINDOW_CLOSES, "Window closes at, % left", _percent),
        _rule("pit_boost.pit_lane_s", "The pit lane costs, s"),
    ],
    [
        "After a safety car or a full-course yellow",
        _rule("neutralisation.remedy", "Race control", tuple(_REMEDIES.values())),
        _rule("neutralisation.kwh_per_minute", "For each minute, kWh"),
        _rule("neutralisation.deduct_until_s", "Not after minute", _minutes),
        _rule("neutralisation.seconds_per_minute", "For each minute, s"),
        _rule("neutralisation.most_added_s", "At most, minutes", _minutes),
        _rule("neutralisation.reference_lap_s", "Reference lap, s"),
        _rule("neutralisation.most_added_laps", "At most, laps"),
        _rule("neutralisation.lap_s", "A safety-car lap takes, s"),
        _rule("neutralisation.lap_kwh", "A safety-car lap uses, kWh"),
        _rule("dash_includes_deductions", "The dash shows deductions"),
        "Temperatures",
        _rule("battery_limit_c", "Battery limit, °C"),
        FormField("grid.battery_c", "Battery on the grid, °C"),
        FormField("grid.ambient_c", "Air, °C"),
    ],
)
_FIELDS = [field for parts in COLUMNS for field in parts if isinstance(field, FormField)]
HINTS = {
    "rules.time_cap_s": "none",
    "qualifying.power_kw": "as in attack mode",
    _SPLITS: "such as 4+4 or 2+6",
    "rules.attack.barred_laps": "none",
    "rules.pit_boost.options": "such as 3.2 25; 4.05 30",
    "rules.neutralisation.deduct_until_s": "no such limit",
}


def shown_values(event: Event) -> dict[str, Any]:
    """By field, for those that have a meaning under the event's rules."""
    rules, data = event.rules, msgspec.to_builtins(event)
    remedy, boost = rules.neutralisation.remedy, rules.pit_boost
    values: dict[str, Any] = {
        _RUN_TO: _TO_CLOCK if rules.clock else _TO_LAPS,
        _HAS_BOOST: bool(boost),
    }
    if boost:
        values |= {_WINDOW_CLOSES: 100 * boost.window[0], _WINDOW_OPENS: 100 * boost.window[1]}
    unused = {LAPS, "rules.time_cap_s"} if rules.clock else set()
    unused |= {"rules.dash_includes_deductions"} if remedy != "energy" else set()
    unused |= {f"rules.neutralisation.{k}" for k, its in _ONLY_WITH_REMEDY.items() if its != remedy}
    for field in _FIELDS:
        *parents, key = field.name.split(".")
        table = data
        for parent in parents:
            table = table[parent]
        if parents and table and field.name not in unused:
            scale = _SCALES.get(field.kind)
            values[field.name] = table[key] * scale if scale and table[key] else table[key]
    splits = ("+".join(f"{time_s / 60:g}" for time_s in split) for split in rules.attack.splits_s)
    return values | {_REMEDY: _REMEDIES[remedy], _SPLITS: " or ".join(splits)}


def changes_for(event: Event, name: str, value: Any) -> dict[str, Any]:
    """What one edit of the form changes in the event."""
    rules = event.rules
    if name == _RUN_TO and value == _TO_CLOCK:
        clock = rules.clock or Clock(duration_s=45 * 60.0)
        return {"rules.clock": msgspec.to_builtins(clock), "rules.time_cap_s": None}
    if name == _RUN_TO:
        return {"rules.clock": None}
    if name == _HAS_BOOST:
        return {"rules.pit_boost": msgspec.to_builtins(_GEN3_BOOST) if value else None}
    if name in (_WINDOW_OPENS, _WINDOW_CLOSES) and rules.pit_boost:
        closes, opens = rules.pit_boost.window
        window = (closes, value) if name == _WINDOW_OPENS else (value, opens)
        if value is not None and window[0] >= window[1]:
            raise InputError("The Pit Boost window must open with more energy left than it closes.")
        return {"rules.pit_boost.window": window}
    if name == _REMEDY:
        return {name: next(remedy for remedy, words in _REMEDIES.items() if words == value)}
    return {name: value}

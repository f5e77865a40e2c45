"""A debrief as tables, sentences and JSON. The window, the terminal and the files all use these."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from liftcoast.analysis.debrief.debrief import Debrief
from liftcoast.analysis.debrief.laps import DrivenLap
from liftcoast.analysis.debrief.places import Cause, PlaceChanges
from liftcoast.bundle.lap_model import RACE_MODE
from liftcoast.planning.plan import PlannedLap
from liftcoast.reports.table import Cell, Column, Table
from liftcoast.reports.words import DOT, clock, lap_note, laps, signed

DEBRIEF_FORMAT = 1
_POOR_FIT_C = 1.0
_CAUSES = {
    "flags": ("Flags", "not knowing of the flags in advance"),
    "lap_count": ("Lap count", "covering laps that were not run"),
    "margins": ("Margins", "the reserve, the heat margin and our settings"),
    "model": ("Model", "misjudging the car, the air and the readings"),
    "driver": ("Driver", "energy, attacks and stop not as called"),
    "lap_times": ("Lap times", "traffic and laps off the car's usual pace"),
}
_BROKEN_RULES = {
    "energy": "used more than its energy",
    "heat": "went over the battery's limit",
    "attacks": "did not serve its attacks as the rules ask",
    "pit window": "did not take Pit Boost inside its window",
}
_PART_COLUMNS = (Column("cause", "Cause"), Column("lost_s", "Lost", "s", 2), Column("why", "From"))
_LAP_COLUMNS = (
    Column("lap", "Lap", "", 0),
    Column("flag", "Flag"),
    Column("called_kwh", "Called", "kWh", 2),
    Column("used_kwh", "Used", "kWh", 2),
    Column("over_kwh", "Over", "kWh", 2),
    Column("best_kwh", "Best", "kWh", 2),
    Column("q_mode", "Q", "", 2),
    Column("called_mode", "Called", "mode"),
    Column("driven_mode", "Driven", "mode"),
    Column("best_mode", "Best", "mode"),
    Column("lap_time_s", "Time", "s", 2),
    Column("energy_kwh", "Left", "kWh", 2),
    Column("battery_c", "Battery", "°C", 1),
    Column("position", "Place", "", 0),
    Column("unmeasured", "Not measured"),
)
_PASS_COLUMNS = (
    Column("lap", "Lap", "", 0),
    Column("position", "Place", "", 0),
    Column("change", "Change"),
    Column("cause", "Cause"),
    Column("cars", "Cars"),
)
_CAR_COLUMNS = (
    Column("car", "Car"),
    Column("figure", "Figure"),
    Column("difference", "Against the model"),
    Column("basis", "Known from"),
)


class LapPlot(NamedTuple):
    """A figure by lap, on one line or several. A lap without the figure has NaN."""

    title: str
    lines: dict[str, list[float]]
    """By name. The first value is lap 1's."""
    shown_in: tuple[str, int]
    """The unit, and the decimals."""
    limit: float | None = None
    downwards: bool = False
    """Whether the least value belongs at the top."""


def title(debrief: Debrief) -> str:
    return f"Debrief of car {debrief.car}" if debrief.car else "Debrief"


def headline(debrief: Debrief) -> str:
    time, done = debrief.time, len(debrief.laps)
    side = "behind" if time.gap_s >= 0 else "ahead of"
    gap = f"{abs(time.gap_s):.2f} s {side} the best race in hindsight"
    if debrief.finished:
        return f"{laps(done)} in {clock(time.race_time_s, 2)}, {gap} ({clock(time.best.time_s, 2)})"
    return f"Unfinished, after {done} of {laps(time.conditions.laps)}: so far {gap}"


def places_line(places: PlaceChanges | None) -> str:
    if places is None:
        return "The log has no timing of other cars."
    (first, start), (last, end) = min(places.by_lap.items()), max(places.by_lap.items())
    nets = [f"{cause} {net:+d}" for cause in get_args(Cause) if (net := places.net(cause))]
    return DOT.join([f"P{start} after lap {first}, P{end} after lap {last}", *nets])


def notes(debrief: Debrief) -> list[str]:
    """What a reader must know before trusting the figures."""
    return [*debrief.past.warnings, *_notes(debrief)]


def _notes(debrief: Debrief) -> Iterator[str]:
    time, driven = debrief.time, debrief.laps
    if not debrief.finished:
        yield "The laps that are left are taken to be green, and driven to the best plan."
    if not debrief.past.from_race_log:
        yield (
            "This lap log holds no issued calls, so they were made again now. Where the driver "
            "was told something else, the difference counts under Driver."
        )
    if untimed := sum(not lap.after.report.lap_time for lap in driven):
        yield f"No time was given for {laps(untimed)}, so an estimate stands in."
    if unread := sum(lap.used_basis != "measured" for lap in driven):
        yield f"The energy used on {laps(unread)} was not measured, so Driver and Model are rough."
    if debrief.differences[debrief.car].cooling_scale.laps and not driven[-1].after.ambient_read:
        yield "The air temperature was never given, so Heating and Cooling also hold its error."
    if time.below_range:
        yield "Some of the races compared go below the model's lowest target, so the parts are rough."
    if (miss_c := _heat_miss_c(debrief)) > _POOR_FIT_C:
        yield (
            f"The model misses the battery's readings by up to {miss_c:.1f} °C. If heat limited "
            "this race, the best race and the time lost are rough."
        )
    for rule in sorted(time.driven.broken_rules(time.conditions.rules)):
        if rule != "heat" or _read_too_hot(debrief):
            yield f"The car {_BROKEN_RULES[rule]}. No penalty is counted in these times."


def _heat_miss_c(debrief: Debrief) -> float:
    modelled = debrief.time.driven.states
    read = [lap.after for lap in debrief.laps if lap.after.thermometer.just_read]
    misses_c = (abs(modelled[now.lap].battery_c - now.battery_c) for now in read)
    return float(max(misses_c, default=0)) * debrief.past.bundle.manifest.thermal


def _read_too_hot(debrief: Debrief) -> bool:
    limit_c = debrief.time.conditions.rules.battery_limit_c
    return any((lap.after.report.battery_c or 0) > limit_c for lap in debrief.laps)


def facts(debrief: Debrief) -> list[tuple[str, str]]:
    """What a debrief states above its tables."""
    bundle = debrief.past.bundle
    return [
        ("Event", bundle.event.label),
        ("Time", headline(debrief)),
        ("Places", places_line(debrief.places)),
        ("Bundle", f"{bundle.identity}; the best race and the time lost are the model's"),
        *(("Note", note) for note in notes(debrief)),
    ]


def parts_table(debrief: Debrief) -> Table:
    time = debrief.time
    rows: list[list[Cell]] = [
        [_CAUSES[name][0], lost_s, _CAUSES[name][1]]
        for name, lost_s in time.parts._asdict().items()
    ]
    return Table.of(_PART_COLUMNS, [*rows, ["In all", time.gap_s, ""]])


def _flag(lap: DrivenLap) -> str:
    report = lap.after.report
    if report.flag != "green":
        return report.flag.upper()
    return "" if not lap.neutral else "slow" if report.all_green else "part"


def _decision(attack: bool, attack_s: float | None, boost_kwh: float | None) -> str:
    return lap_note(PlannedLap(0, 0, 0, RACE_MODE + attack, 0, 0, 0, attack_s, boost_kwh))


def _unmeasured(debrief: Debrief, lap: DrivenLap) -> dict[str, str]:
    """The basis of each figure of the lap that was not measured."""
    now, stop = lap.after, debrief.laps[-1].after.stop
    bases = {
        "energy": lap.used_basis,
        "battery": now.bases["battery"] if debrief.past.bundle.manifest.thermal else "measured",
        "time": "measured" if now.report.lap_time else "assumed",
        "attack": lap.attack.basis if lap.attack else "measured",
        "stop": stop.basis if lap.boost_kwh else "measured",
    }
    return {name: basis for name, basis in bases.items() if basis != "measured"}


def _lap_figures(debrief: Debrief, lap: DrivenLap) -> dict[str, Cell]:
    """By the keys of the lap table's columns, before rounding."""
    call, attack, now = lap.call, lap.attack, lap.after
    best, driven = (run.lap(lap.lap) for run in (debrief.time.best, debrief.time.driven))
    called_kwh = None if lap.neutral else lap.called_kwh
    return {
        "lap": lap.lap,
        "flag": _flag(lap),
        "called_kwh": called_kwh,
        "used_kwh": lap.used_kwh,
        "over_kwh": None if called_kwh is None else lap.used_kwh - called_kwh,
        "best_kwh": None if lap.neutral else best.epl_kwh,
        "q_mode": now.driven.q_mode,
        "called_mode": _decision(call.attack, call.attack_s, call.boost_kwh) if call else "",
        "driven_mode": _decision(bool(attack), attack.seconds if attack else None, lap.boost_kwh),
        "best_mode": _decision(best.attack, best.attack_s, best.boost_kwh),
        "lap_time_s": now.report.lap_time or driven.lap_time_s,
        "energy_kwh": driven.energy_kwh,
        "battery_c": (now.report.battery_c or now.battery_c)
        if debrief.past.bundle.manifest.thermal
        else None,
        "position": debrief.places.by_lap.get(lap.lap) if debrief.places else None,
        "unmeasured": " ".join(_unmeasured(debrief, lap)),
    }


def laps_table(debrief: Debrief) -> Table:
    """The calls against what was driven, and against the best race."""
    figures = [_lap_figures(debrief, lap) for lap in debrief.laps]
    if not any(row["q_mode"] for row in figures):
        figures = [row | {"q_mode": None} for row in figures]
    return Table.of(_LAP_COLUMNS, [[row[c.key] for c in _LAP_COLUMNS] for row in figures])


def passes_table(places: PlaceChanges | None) -> Table:
    """A row for the places that were gained, or lost, on one lap for one cause."""
    grouped: dict[tuple[int, bool, str], list[str]] = {}
    for found in places.passes if places else ():
        grouped.setdefault((found.lap, found.gained, found.cause), []).append(found.car)
    by_lap = places.by_lap if places else {}
    rows: list[list[Cell]] = [
        [lap, by_lap[lap], f"{'gained' if gained else 'lost'} {len(cars)}", cause, " ".join(cars)]
        for (lap, gained, cause), cars in grouped.items()
    ]
    return Table.of(_PASS_COLUMNS, rows)


def car_table(debrief: Debrief) -> Table:
    rows: list[list[Cell]] = []
    for car, (pace, heating, cooling, bias) in debrief.differences.items():
        for name, figure, text in (
            ("Pace", pace, f"{signed(pace.value, 2)} s a lap"),
            ("Heating", heating, f"{signed(100 * heating.value - 100, 0)} %"),
            ("Cooling", cooling, f"{signed(100 * cooling.value - 100, 0)} %"),
            ("Driver", bias, f"{signed(bias.value, 3)} kWh a lap"),
        ):
            rows.append([car, name, text, laps(figure.laps) if figure.laps else "NOT MEASURED"])
    return Table.of(_CAR_COLUMNS, rows).without_blank_columns()


def lap_plots(debrief: Debrief) -> list[LapPlot]:
    table, time, done = laps_table(debrief), debrief.time, len(debrief.laps)

    def figures(key: str) -> list[float]:
        return [math.nan if cell is None else float(cell) for cell in table.values(key)]

    best = time.best.states[1 : done + 1]
    pairs = zip(figures("used_kwh"), debrief.laps, strict=True)
    used_kwh = [math.nan if lap.neutral else kwh for kwh, lap in pairs]
    plots = [
        LapPlot(
            "Energy a lap (kWh)",
            {"used": used_kwh, "called": figures("called_kwh"), "best": figures("best_kwh")},
            ("kWh", 2),
        )
    ]
    if debrief.past.bundle.manifest.thermal:
        lines = {"driven": figures("battery_c"), "best": [state.battery_c for state in best]}
        plots.append(
            LapPlot("Battery (°C)", lines, ("°C", 1), time.conditions.rules.battery_limit_c)
        )
    if debrief.places:
        plots.append(
            LapPlot("Place on the road", {"": figures("position")}, ("", 0), downwards=True)
        )
    return plots


def debrief_text(debrief: Debrief) -> str:
    about = "\n".join(f"{label}: {text}" for label, text in facts(debrief))
    passes = passes_table(debrief.places)
    tables = [parts_table(debrief), car_table(debrief), *[passes] * bool(passes.rows)]
    tables.append(laps_table(debrief).without_blank_columns())
    return "\n\n".join([f"{title(debrief)}\n{about}", *map(str, tables)])


def debrief_json(debrief: Debrief) -> dict[str, Any]:
    time, places, bundle = debrief.time, debrief.places, debrief.past.bundle
    return {
        "format": DEBRIEF_FORMAT,
        "event": bundle.event.label,
        "bundle": bundle.identity,
        "car": debrief.car or None,
        "finished": debrief.finished,
        "race_laps": time.conditions.laps,
        "race_time_s": time.race_time_s,
        "hindsight_time_s": time.best.time_s,
        "gap_s": time.gap_s,
        "parts_s": time.parts._asdict(),
        "laps": [
            _lap_figures(debrief, lap) | {"unmeasured": _unmeasured(debrief, lap)}
            for lap in debrief.laps
        ],
        "passes": [found._asdict() for found in places.passes] if places else None,
        "differences": [
            {"car": car or None}
            | {
                name: {"value": figure.value, "laps": figure.laps, "basis": figure.basis}
                for name, figure in differences._asdict().items()
            }
            for car, differences in debrief.differences.items()
        ],
        "notes": notes(debrief),
    }

"""Reads a team's own lap table, to be used in place of the lap simulator.

Such a table may have ten rows or a hundred thousand. A regression whose order follows the data
smooths it first, and the networks are fitted to that, so a sparse table cannot make them wiggle.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.errors import InputError, print_warnings, require_between, require_count
from liftcoast.event.event import Event
from liftcoast.event.schema import Span
from liftcoast.feeds.table import Layout, read_table
from liftcoast.feeds.values import parse_quantity
from liftcoast_training.lapsim.table import LapTable
from liftcoast_training.surrogates.regression import regression

_LAYOUT = Layout(
    "lap table",
    {
        "epl_kwh": ("epl", "target_kwh", "energy_per_lap", "energy_per_lap_kwh"),
        "power_mode": ("pm",),
        "q_mode": ("qm", "q"),
        "energy_left_kwh": ("energy_left",),
        "battery_c": ("battery", "battery_temp_c"),
        "ambient_c": ("ambient", "ambient_temp_c"),
        "energy_kwh": ("energy", "energy_used", "energy_used_kwh"),
        "lap_time_s": ("lap_time", "time", "time_s"),
        "temp_rise_c": ("temp_rise", "temperature_rise", "temperature_rise_c"),
    },
    required=[("epl_kwh", "energy_kwh"), ("lap_time_s",)],
    most_rows=250_000,
    most_bytes=25_000_000,
)
_LIMITS = {
    "epl_kwh": (0.05, 15),
    "q_mode": (0, 10),
    "energy_left_kwh": (0, 150),
    "battery_c": (0, 100),
    "ambient_c": (-10, 60),
    "energy_kwh": (0.05, 15),
    "lap_time_s": (20, 400),
    "temp_rise_c": (-10, 15),
}
_LEAST_TARGETS = 4
_SMOOTHED_ROWS = 20_000
_NOMINAL_Q_COST_S = 0.002  # so that a Q mode the table says nothing about is never called


class TeamTable(NamedTuple):
    """A team's laps, smoothed, with the ranges that they cover and a description of the gaps."""

    table: LapTable
    ranges: dict[str, Span]
    thermal: bool
    coverage: list[str]


def _parse_figure(text: str, name: str) -> float:
    value = parse_quantity(text, name)
    if name == "power_mode":
        require_count(name, value, 1, 3)
    else:
        require_between(name, value, *_LIMITS[name])
    return value


def read_team_rows(path: Path) -> dict[str, Floats]:
    table = read_table(path, _LAYOUT)
    columns = {
        name: np.array(table.need(name, _parse_figure))
        for name in _LAYOUT.columns
        if any(table.columns.get(name, ()))
    }
    if "lap_time_s" not in columns or not {"epl_kwh", "energy_kwh"} & columns.keys():
        raise InputError(f"{path} has no laps with an energy and a lap time")
    print_warnings(table.warnings)
    return columns


def read_team_table(path: Path, event: Event, seed: int) -> TeamTable:
    given = read_team_rows(path)
    # A lap that left some of its target unused is the same lap under a target of what it used.
    used_kwh = given["energy_kwh" if "energy_kwh" in given else "epl_kwh"]
    defaults = {"power_mode": 1, "q_mode": 0, "energy_left_kwh": event.rules.energy_kwh / 2}
    defaults |= {"battery_c": sum(event.ranges.battery_c) / 2, "ambient_c": event.grid.ambient_c}
    inputs = np.column_stack(
        np.broadcast_arrays(used_kwh, *(given.get(n, d) for n, d in defaults.items()))
    )
    outputs = np.column_stack(
        [used_kwh, given["lap_time_s"], given.get("temp_rise_c", 0 * used_kwh)]
    )

    by_mode = {
        mode: inputs[:, 1] == mode for mode in (1, 2, 3) if mode == 1 or mode in inputs[:, 1]
    }
    targets = {mode: np.unique(used_kwh[rows].round(3)) for mode, rows in by_mode.items()}
    held_out = np.zeros(len(inputs), bool)
    for mode, levels in targets.items():
        if len(levels) < _LEAST_TARGETS:
            raise InputError(
                f"{path} has {len(levels)} energy levels in power mode {mode}; "
                f"at least {_LEAST_TARGETS} are needed"
            )
        held_out |= by_mode[mode] & np.isin(used_kwh.round(3), levels[2:-1:7])

    ranges = {
        "epl_kwh": (max(t[0] for t in targets.values()), max(t[-1] for t in targets.values()))
    }
    for column, name in ((2, "q_mode"), (4, "battery_c"), (5, "ambient_c")):
        if np.ptp(inputs[:, column]):
            ranges[name] = inputs[:, column].min(), inputs[:, column].max()
    ranges = {name: (float(low), float(high)) for name, (low, high) in ranges.items()}
    spans = [ranges["epl_kwh"], (0.5, 3.5), ranges.get("q_mode", event.ranges.q_mode)]
    spans += [(0, event.rules.energy_kwh), event.ranges.battery_c, event.ranges.ambient_c]
    lows, highs = np.array(spans).T
    smooth = np.random.default_rng(seed).uniform(lows, highs, (_SMOOTHED_ROWS, 6))
    smooth[:, 1] = smooth[:, 1].round()

    models = {
        mode: regression(inputs[rows & ~held_out], outputs[rows & ~held_out])
        for mode, rows in by_mode.items()
    }
    predicted = {mode: model(smooth) for mode, model in models.items()}
    predicted.setdefault(3, predicted[1])
    zone = event.rules.attack.zone
    predicted.setdefault(2, zone * predicted[1] + (1 - zone) * predicted[3])
    smooth_outputs = np.choose(
        smooth[:, 1:2].astype(int) - 1, [predicted[mode] for mode in (1, 2, 3)]
    )
    if "q_mode" not in ranges:
        smooth_outputs[:, 1] += _NOMINAL_Q_COST_S * smooth[:, 2] ** 2

    table = LapTable(
        np.vstack([smooth, inputs[held_out]]),
        np.vstack([smooth_outputs, outputs[held_out]]),
        np.arange(_SMOOTHED_ROWS + held_out.sum()) >= _SMOOTHED_ROWS,
    )
    thermal = "temp_rise_c" in given
    return TeamTable(
        table,
        ranges,
        thermal,
        _coverage(event, len(inputs), targets, ranges, given.keys() & _LIMITS),
    )


def _coverage(
    event: Event, rows: int, targets: dict[int, Floats], ranges: dict[str, Span], given: set[str]
) -> list[str]:
    lines = [
        f"{rows:,} rows; the race's even split is {event.rules.energy_kwh / event.rules.laps:.2f} kWh a lap"
    ]
    for mode, levels in targets.items():
        lines.append(
            f"power mode {mode}: {len(levels)} energy levels from {levels[0]:.2f} to {levels[-1]:.2f} kWh, "
            f"widest gap {np.diff(levels).max():.2f} kWh"
        )
    lines += [
        f"{name}: {low:g} to {high:g}" for name, (low, high) in ranges.items() if name != "epl_kwh"
    ]
    gaps = {
        "no power mode 3: attack mode is taken to gain nothing": 3 not in targets,
        "no power mode 2: it is blended from modes 1 and 3": 3 in targets and 2 not in targets,
        "one Q mode only: Q mode will not be called": "q_mode" not in ranges,
        "no temperature rise: plans will be on energy alone": "temp_rise_c" not in given,
        "battery or ambient temperature never varies: its effect on cooling is missing": (
            "temp_rise_c" in given and not {"battery_c", "ambient_c"} <= ranges.keys()
        ),
    }
    return lines + [text for text, applies in gaps.items() if applies]

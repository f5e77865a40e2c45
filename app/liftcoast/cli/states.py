"""A file of race states, one a row."""

from pathlib import Path

from liftcoast.errors import InputError
from liftcoast.feeds.table import Layout, Row, read_table
from liftcoast.feeds.values import parse_quantity
from liftcoast.simulation.lap import RaceState

_REQUIRED = ("laps_left", "energy_kwh", "battery_c", "ambient_c", "attacks_left")
_LAYOUT = Layout(
    "states file",
    dict.fromkeys([*_REQUIRED, "attack_laps_left"], ()),
    required=[(name,) for name in _REQUIRED],
    most_rows=50_000,
    most_bytes=5_000_000,
)


def read_states(path: Path) -> tuple[list[tuple[Row, RaceState]], tuple[str, ...]]:
    """Each state with its row, and the warnings about the file."""
    table, states = read_table(path, _LAYOUT), []
    if not table.lines:
        raise InputError(f"{path} has a header but no states")
    for row in table.rows:
        with row.located():
            state = RaceState(
                **{name: row.need(name, parse_quantity) for name in _REQUIRED},
                attack_laps_left=row.get("attack_laps_left", parse_quantity) or 0.0,
            )
        states.append((row, state))
    return states, table.warnings

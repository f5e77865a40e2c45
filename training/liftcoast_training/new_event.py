"""Writing a commented event file from a template, with figures worked out from the lap itself."""

import math
import os
from pathlib import Path
from typing import Any

import tomlkit

from liftcoast.bundle.lap_model import ATTACK_MODE, RACE_MODE
from liftcoast.errors import InputError
from liftcoast.event.event import Event
from liftcoast.event.rules import MAX_LAPS
from liftcoast.event.schema import validated
from liftcoast.files import replace_file
from liftcoast_training.events import RESOURCES, find_circuit
from liftcoast_training.lapsim.optimal_lap import LapSolver
from liftcoast_training.lapsim.preview import draw_preview

_NO_CAP_KWH = 100.0


def _seen_from(folder: Path, file: Path) -> str:
    """A relative path, so that the two can be moved together, unless they are on different drives."""
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:
        return file.resolve().as_posix()


def write_event(
    path: Path,
    template: str,
    outline: Path,
    title: str,
    circuit: dict[str, Any],
    zone: float,
    laps: int | None,
) -> Event:
    if path.suffix != ".toml" or path.exists():
        raise InputError(f"{path} must be a new file whose name ends in .toml")
    if not outline.is_file():
        raise InputError(f"the outline {outline} is not a file")
    document: Any = tomlkit.parse((RESOURCES / "templates" / f"{template}.toml").read_text("utf-8"))
    document["title"] = title
    document["circuit"].update(circuit, file=_seen_from(path.parent, outline))
    document["rules"]["attack"]["zone"] = zone
    document["rules"]["laps"] = laps or document["rules"]["laps"]
    template_laps = document["rules"]["laps"]
    event = validated(document.unwrap(), Event, str(path))
    line, cleaned = find_circuit(event, path)

    rules, solver = event.rules, LapSolver(event, line)
    energy_kwh = rules.energy_kwh + (rules.pit_boost.options[0].kwh if rules.pit_boost else 0)
    flat_out = solver.solve(_NO_CAP_KWH, RACE_MODE)
    duration_s = rules.clock.duration_s if rules.clock else template_laps * rules.typical_lap_s
    lap_s = flat_out.lap_time_s
    # The lap count sets the energy a lap, which sets the pace, which sets the count.
    for _ in range(3):
        count = laps or min(
            math.ceil(duration_s / lap_s) + (rules.clock.extra_laps if rules.clock else 0), MAX_LAPS
        )
        lap_s = solver.solve(energy_kwh / count, RACE_MODE).lap_time_s
    even_kwh = min(energy_kwh / count, flat_out.energy_kwh)
    top_kwh = min(solver.solve(_NO_CAP_KWH, ATTACK_MODE).energy_kwh, 1.5 * even_kwh)
    document["rules"].update(laps=count, typical_lap_s=round(lap_s, 1))
    document["ranges"]["epl_kwh"] = [round(0.6 * even_kwh, 2), round(top_kwh, 2)]

    event = validated(document.unwrap(), Event, str(path))
    draw_preview(path.with_suffix(".png"), event, line, cleaned)
    replace_file(path, tomlkit.dumps(document).encode())
    return event

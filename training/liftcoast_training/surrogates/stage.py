"""The surrogate stage: from an event and a table of laps to a bundle that gives calls."""

from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from liftcoast.bundle.manifest import EVENT_FILE, LINE_FILE, SAMPLES_FILE, SURROGATE_FILE
from liftcoast.errors import InputError
from liftcoast.event.event import read_event
from liftcoast.event.schema import read_text
from liftcoast_training.events import find_circuit
from liftcoast_training.lapsim.table import LapTable, physics_digest
from liftcoast_training.progress import Report
from liftcoast_training.publish import new_manifest, publish
from liftcoast_training.surrogates.fit import SurrogateFit, accuracy
from liftcoast_training.surrogates.team_table import read_team_table


def make_surrogate_bundle(
    event_path: Path,
    laps_path: Path,
    out: Path,
    name: str,
    fit: SurrogateFit,
    kind: str,
    steps: int,
    seed: int,
    report: Report,
) -> None:
    event, text = read_event(event_path), read_text(event_path)
    made: dict[str, Any]
    if laps_path.suffix == ".npz":
        table, line, thermal = LapTable.load(laps_path), find_circuit(event, event_path)[0], True
        if table.physics != physics_digest(event, line):
            raise InputError(f"{laps_path} was simulated for another car, battery or circuit")
        files = {LINE_FILE: msgspec.json.encode(line), SAMPLES_FILE: table.sample_laps}
        made = {"source": "lap simulator", "failed_solves": list(table.failures)}
    else:
        table, ranges, thermal, coverage = read_team_table(laps_path, event, seed)
        print("Coverage:", *coverage, sep="\n  ")
        document: Any = tomlkit.parse(text)
        document["ranges"].update({key: list(span) for key, span in ranges.items()})
        text, files = tomlkit.dumps(document), {}
        event = msgspec.structs.replace(
            event, ranges=msgspec.structs.replace(event.ranges, **ranges)
        )
        made = {"source": f"lap table {laps_path.name}", "coverage": coverage}

    surrogate = fit(table, steps, seed, report)
    errors = accuracy(surrogate, table)
    print(
        f"Surrogates miss {errors.held_out_rows:,} held-out rows by {errors.energy_kwh:.4f} kWh, "
        f"{errors.lap_time_s:.4f} s and {errors.temp_rise_c:.4f} °C rms."
    )
    manifest = new_manifest(
        name,
        event,
        errors,
        {"surrogates": {**made, "networks": kind, "steps": steps, "seed": seed}},
    )
    files |= {EVENT_FILE: text.encode(), SURROGATE_FILE: surrogate.to_onnx()}
    publish(out, msgspec.structs.replace(manifest, thermal=thermal), files)

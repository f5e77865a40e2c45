"""Putting fitted figures into an event file, keeping its comments."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from liftcoast.event.event import Event, Source
from liftcoast.event.schema import read_text, validated
from liftcoast.files import replace_file


def edit_event(path: Path, values: Mapping[str, Any], sources: Mapping[str, Source]) -> None:
    """Set keys such as `car.grip`, and say where they come from. None removes a key."""
    document: Any = tomlkit.parse(read_text(path))
    for name, value in values.items():
        *tables, key = name.split(".")
        table = document
        for part in tables:
            table = table.setdefault(part, {})
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value
    for name, source in sources.items():
        entry = tomlkit.inline_table()
        entry.update(basis=source.basis, note=source.note)
        document.setdefault("sources", {})[name] = entry
    validated(document.unwrap(), Event, str(path))
    replace_file(path, tomlkit.dumps(document).encode())

"""Putting figures into an event file, keeping its comments."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from liftcoast.event.event import Event, Source
from liftcoast.event.schema import read_text, validated
from liftcoast.files import replace_file


def edit_event(
    path: Path, values: Mapping[str, Any], sources: Mapping[str, Source], start: Path | None = None
) -> None:
    """Set keys such as `car.grip`, and say where they come from. None removes a key.

    With `start`, it is that file's text that is edited and saved at `path`.
    """
    document: Any = tomlkit.parse(read_text(start or path))
    for name, value in values.items():
        *tables, key = name.split(".")
        table = document
        for part in tables:
            table = table.setdefault(part, {})
        if value is None:
            table.pop(key, None)
        elif isinstance(value, dict):
            table[key] = {inner: _inline(item) for inner, item in value.items()}
        else:
            table[key] = _inline(value)
    for name, source in sources.items():
        entry = _inline({"basis": source.basis, "note": source.note})
        document.setdefault("sources", {})[name] = entry
    validated(document.unwrap(), Event, str(path))
    replace_file(path, tomlkit.dumps(document).encode())


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    if isinstance(value, tuple | list):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    return value

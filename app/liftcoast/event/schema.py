"""Reads the project's TOML and JSON files, and checks each field's type and range."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import webencodings
from msgspec import Meta

from liftcoast.errors import InputError, require_readable

MAX_DOCUMENT_BYTES = 2_000_000

Positive = Annotated[float, Meta(gt=0, le=1e6)]
NonNegative = Annotated[float, Meta(ge=0, le=1e6)]
Share = Annotated[float, Meta(ge=0, le=1)]
Celsius = Annotated[float, Meta(ge=-20, le=120)]
Span = tuple[float, float]

T = TypeVar("T")


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An immutable table of a file. A misspelt key is an error, never a silent default."""


def read_bytes(path: Path, max_bytes: int = MAX_DOCUMENT_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes / 1e6:g} MB")
    return data


def read_text(path: Path, max_bytes: int = MAX_DOCUMENT_BYTES, errors: str = "strict") -> str:
    """A file's text: UTF-8, unless its byte-order mark says UTF-16."""
    return _decoded(path, read_bytes(path, max_bytes), errors)


def _decoded(path: Path, data: bytes, errors: str = "strict") -> str:
    try:
        return str(webencodings.decode(data, "utf-8", errors)[0])
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_document(path: Path, kind: type[T], newest_format: int) -> T:
    """Read a TOML or JSON file whose `format` key is no newer than this program knows."""
    return parse_document(path, read_bytes(path), kind, newest_format)


def parse_document(path: Path, content: bytes, kind: type[T], newest_format: int) -> T:
    """The same for a file that has been read already."""
    text = _decoded(path, content)
    try:
        data = tomllib.loads(text) if path.suffix.lower() == ".toml" else msgspec.json.decode(text)
    except (tomllib.TOMLDecodeError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: {error}") from error
    found = data.get("format") if isinstance(data, dict) else None
    if isinstance(found, int):
        require_readable(path, found, newest_format)
    return validated(data, kind, str(path))


def validated(data: Any, kind: type[T], source: str) -> T:
    try:
        return msgspec.convert(data, kind, str_keys=True)
    except msgspec.ValidationError as error:
        message = re.sub(r"^(.*) - at `\$\.(.*)`$", r"\2: \1", str(error))
        raise InputError(f"{source}: {message}") from error

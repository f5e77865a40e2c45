"""The spellings of Al Kamel's feed that no public source gives, as data that a team can edit."""

from pathlib import Path
from typing import Annotated, Literal

import liftcoast_resources
from msgspec import Meta

from liftcoast.event.schema import Record, read_document
from liftcoast.facts.fact import FlagName

MAPPING_FORMAT = 1
SHIPPED_MAPPING = Path(liftcoast_resources.__file__).with_name("feeds") / "alkamel.toml"


class AttackChannel(Record, frozen=True):
    channel: Annotated[str, Meta(pattern=r"^\w+(\.\w+)*\Z")]
    key: str
    running: tuple[bool | int | str, ...] = (True,)


class AlKamelMapping(Record, frozen=True):
    format: int
    flags: dict[str, FlagName | Literal["chequered"]]
    retired: tuple[str, ...] = ()
    attack: AttackChannel | None = None


def read_mapping(data_folder: Path) -> AlKamelMapping:
    """The team's own copy in the data folder if there is one, and otherwise the shipped file."""
    own = data_folder / SHIPPED_MAPPING.name
    return read_document(own if own.exists() else SHIPPED_MAPPING, AlKamelMapping, MAPPING_FORMAT)

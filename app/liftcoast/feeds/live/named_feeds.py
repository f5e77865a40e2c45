"""The feeds that were named on this computer. A race log from elsewhere may name any other."""

from contextlib import suppress
from pathlib import Path

import msgspec

from liftcoast.errors import InputError
from liftcoast.event.schema import Record, read_document
from liftcoast.files import replace_file

_FORMAT = 1
_FILE = "named_feeds.json"
_MOST_KEPT = 200


class _NamedFeeds(Record, frozen=True):
    format: int = _FORMAT
    addresses: tuple[str, ...] = ()


def named_feeds(data_folder: Path) -> tuple[str, ...]:
    try:
        return read_document(data_folder / _FILE, _NamedFeeds, _FORMAT).addresses
    except InputError:  # the user then names the feed once more
        return ()


def remember_feed(data_folder: Path, address: str) -> None:
    if address not in (earlier := named_feeds(data_folder)):
        named = _NamedFeeds(addresses=(*earlier, address)[-_MOST_KEPT:])
        with suppress(OSError, InputError):  # on a full disk the feed must still start
            data_folder.mkdir(parents=True, exist_ok=True)
            replace_file(data_folder / _FILE, msgspec.json.encode(named))

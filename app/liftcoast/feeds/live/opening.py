"""From the address that a user names to a link that is ready to start."""

from collections.abc import Collection
from pathlib import Path

import liftcoast_resources

from liftcoast.facts.fact import Fact
from liftcoast.feeds.live.address import is_server, parse_address
from liftcoast.feeds.live.link import Link

DEMO_FEED = "demo"
"""The address of the made-up race that ships with the program."""
DEMO_EVENT = "monaco-gen4"
DEMO_CARS = ("7", "8")
DEMO_FILE = Path(liftcoast_resources.__file__).with_name("feeds") / "demo.jsonl"


def stored_address(address: str) -> str:
    """The address as a race log keeps it: checked, and the same from any working folder."""
    if is_server(address):
        return str(parse_address(address))
    return address if address == DEMO_FEED else str(Path(address).absolute())


def open_link(
    address: str,
    data_folder: Path,
    recording: Path,
    known: Collection[Fact] = (),
    speed: float = 1.0,
) -> Link:
    """Nothing is opened but files until the link is started. `known` is what the race has."""
    # A window with no feed should not wait for these at launch.
    from liftcoast.feeds.live.alkamel import AlKamel
    from liftcoast.feeds.live.alkamel_mapping import read_mapping
    from liftcoast.feeds.live.cues import read_script
    from liftcoast.feeds.live.login import Pins
    from liftcoast.feeds.live.recording import Recorder
    from liftcoast.feeds.live.rehearsal import Rehearsal
    from liftcoast.feeds.live.rmonitor import RMonitor
    from liftcoast.feeds.live.server_link import ServerLink

    if not is_server(address):
        path = DEMO_FILE if address == DEMO_FEED else Path(address)
        return Rehearsal(read_script(path, data_folder), speed, known)
    server = parse_address(address)
    recorder = Recorder(recording, server.protocol)
    if server.protocol == RMonitor.protocol:
        return ServerLink(server, RMonitor(known), recorder)
    from liftcoast.feeds.live.alkamel_link import AlKamelLink  # only it needs TLS

    adapter = AlKamel(read_mapping(data_folder), known)
    return AlKamelLink(server, adapter, recorder, Pins(data_folder))

"""Starting a race, or reopening one from its log."""

from collections.abc import Sequence
from pathlib import Path

from liftcoast.bundle.bundle import Bundle, shipped_events
from liftcoast.errors import InputError
from liftcoast.facts.decisions import Team
from liftcoast.facts.fact import Fact
from liftcoast.facts.kinds import checked
from liftcoast.facts.standing import UNNAMED_CAR
from liftcoast.pitwall.log import RaceLog
from liftcoast.pitwall.race import Race


def open_race(
    event: str | Path | Bundle | None,
    cars: Sequence[str] = (),
    path: Path | None = None,
    grid: Sequence[Fact] = (),
) -> Race:
    """The race that is stored at `path`, or else a new one that starts from the facts in `grid`."""
    if isinstance(cars, str):
        raise InputError(f"cars is {cars!r}; allowed is a list, such as [{cars!r}]")
    if path and path.exists():
        return _reopened(event.address if isinstance(event, Bundle) else event, cars, path)
    if event is None:
        raise InputError("a new race needs an event")
    bundle = event if isinstance(event, Bundle) else Bundle(event)
    race = Race(bundle, cars)
    race.tell(*grid)  # before there is a file, so that bad input leaves none behind
    if path is None:
        return race
    log = RaceLog.create(path, bundle)
    if log.problem:
        raise InputError(log.problem)
    return stored(race, log)


def stored(race: Race, log: RaceLog) -> Race:
    """The same race, kept in this new log from now on."""
    log.append(*race.entries)
    race.log = log
    return race


def _reopened(event: str | Path | None, cars: Sequence[str], path: Path) -> Race:
    log = RaceLog.open(path, event=str(event) if event else None)
    race = Race(log.bundle, log=log)
    team = race.facts.team
    try:
        if event in shipped_events() and event not in (
            log.bundle.address,
            log.bundle.manifest.name,
        ):
            raise InputError(f"{path} is a race on {log.bundle.address}, and not on {event}")
        if cars and team == (UNNAMED_CAR,):
            race.tell(checked(Team, {"cars": list(cars)}))
        elif cars and set(cars) != set(team):
            raise InputError(
                f"{path} is a race of car {' and '.join(team)}, and not of {' and '.join(cars)}"
            )
    except InputError:
        race.close()
        raise
    return race

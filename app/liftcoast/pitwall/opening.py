"""Starting a race, or reopening one from its log."""

import os
from collections.abc import Sequence
from pathlib import Path

from liftcoast.bundle.bundle import Bundle, shipped_events
from liftcoast.errors import InputError
from liftcoast.facts.decisions import Opening, Team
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
    cars = team_cars(cars)
    if path and os.path.exists(path):  # noqa: PTH110  (it raises for no name, however odd)
        return _reopened(event.address if isinstance(event, Bundle) else event, cars, path)
    if event is None:
        raise InputError("a new race needs an event")
    bundle = event if isinstance(event, Bundle) else Bundle(event)
    race = Race(bundle, cars)
    race.tell(Opening(), *grid)  # before there is a file, so that bad input leaves none behind
    if path is None:
        return race
    stored(race, log := RaceLog.create(path, bundle))
    if log.problem and not log.out_of_room:
        log.close()
        raise InputError(log.problem)
    return race


def team_cars(cars: Sequence[str] | None) -> tuple[str, ...]:
    """The numbers of none, one or two cars, once they are checked."""
    if cars is None or (isinstance(cars, list | tuple) and not cars):
        return ()
    team = checked(Team, {"cars": cars})
    assert isinstance(team, Team)
    return team.cars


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
        if event and event in shipped_events() and not log.bundle.goes_by(event):
            raise InputError(f"{path} is a race on {log.bundle.address}, and not on {event}")
        if cars and team == (UNNAMED_CAR,):
            race.tell(Team(cars=tuple(cars)))
        elif cars and set(cars) != set(team):
            raise InputError(
                f"{path} is a race of car {' and '.join(team)}, and not of {' and '.join(cars)}"
            )
    except InputError:
        race.close()
        raise
    return race

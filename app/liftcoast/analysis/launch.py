"""Which race the window opens at launch, from its options and the user's folder."""

from pathlib import Path
from typing import NamedTuple

from liftcoast.analysis.live_model import LiveModel
from liftcoast.bundle.bundle import DEFAULT_EVENT, Bundle
from liftcoast.errors import InputError
from liftcoast.facts.decisions import Team
from liftcoast.facts.kinds import checked
from liftcoast.feeds.live.address import is_server, parse_address
from liftcoast.feeds.live.opening import DEMO_CARS, DEMO_EVENT, DEMO_FEED, stored_address


class Launch(NamedTuple):
    """The window's options."""

    event: str | None = None
    race: Path | None = None
    cars: tuple[str, ...] = ()
    feed: str | None = None
    speed: float = 1.0

    def check(self) -> None:
        """So that a bad option is told in the terminal, before there is a window."""
        if self.event:
            Bundle(self.event)
        if self.cars:
            checked(Team, {"cars": self.cars})
        if self.feed and is_server(self.feed):
            parse_address(self.feed)
        elif self.feed not in (None, DEMO_FEED) and not Path(self.feed or "").is_file():
            raise InputError(f"{self.feed} could not be opened: there is no such file")


def rehearsal(speed: float = 1.0) -> Launch:
    """A new race that plays the made-up one that ships with the program."""
    return Launch(DEMO_EVENT, None, DEMO_CARS, DEMO_FEED, speed)


def open_at_launch(model: LiveModel, launch: Launch) -> None:
    """A new race on the event, or the given race, or the last one, or else the paper's.

    The last race is left alone if it has laps and is not the one that the options describe, so
    the same command both starts a race and carries on with it after a crash.
    """
    path = None if launch.event else launch.race or model.folder.last_race()
    if path is None:
        model.new_race(launch.event or DEFAULT_EVENT, launch.cars)
    else:
        model.open_race(path, resume_feed=not launch.feed)
        if not launch.race and _is_another_race(model, launch):
            model.start_again(launch.cars)
    if model.race.watching:
        return
    if launch.cars and set(launch.cars) != set(model.race.facts.team):
        model.keys.name_cars(launch.cars)
    if launch.feed:
        model.follow(launch.feed, launch.speed)


def _is_another_race(model: LiveModel, launch: Launch) -> bool:
    race, team = model.race, model.race.facts.team
    if not (launch.feed or launch.cars) or not any(map(race.laps_done, team)):
        return False
    other_feed = launch.feed and stored_address(launch.feed) != model.following.address
    other_cars = launch.cars and set(launch.cars) != set(team)
    return bool(other_feed or other_cars) or not any(race.advice(car).call for car in team)

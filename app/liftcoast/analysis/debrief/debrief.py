"""The debrief of one car's race, from its log."""

from typing import NamedTuple

from liftcoast.analysis.debrief.car import CarDifferences, car_differences
from liftcoast.analysis.debrief.laps import DrivenLap, driven_laps
from liftcoast.analysis.debrief.places import PlaceChanges, places
from liftcoast.analysis.debrief.time_lost import TimeLost, time_lost
from liftcoast.analysis.strategy import Progress
from liftcoast.errors import InputError
from liftcoast.estimation.field import read_field
from liftcoast.facts.decisions import Call
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.past_race import PastRace
from liftcoast.pitwall.replay import Replay


class Debrief(NamedTuple):
    """All that is known about a race once it has been run, or as far as it has."""

    past: PastRace
    car: str
    laps: list[DrivenLap]
    time: TimeLost
    places: PlaceChanges | None
    differences: dict[str, CarDifferences]
    """In the dry, for each of the team's cars."""

    @property
    def finished(self) -> bool:
        return len(self.laps) == self.time.conditions.laps


def debrief_of(past: PastRace, progress: Progress = lambda _: None) -> Debrief:
    """For the first of the race's cars."""
    replay, advices = Replay(past), list[Advice]()
    for advice in replay:
        # A lap that had no call of its own was driven on the one before it.
        advices[advice.lap :] = [*advices[-1:] * (advice.lap - len(advices)), advice]
        progress(0.0)
    race, car = replay.race, replay.car
    if not advices[-1].lap:
        raise InputError("no lap has been driven, so there is nothing to debrief yet")
    calls = {call.lap: call for call in race.facts.of(Call) if call.car == car}
    laps = driven_laps(advices[-1].history, calls)
    time = time_lost(advices, laps, progress)
    field = read_field(race.facts, race.rules, time.conditions.laps)
    return Debrief(
        past,
        car,
        laps,
        time,
        places(field, car, time.conditions.neutral_laps),
        {own: car_differences(race.history(own)) for own in sorted(race.facts.team)},
    )

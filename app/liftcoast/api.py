"""liftcoast from Python. Bad input raises `liftcoast.errors.InputError`.

The live race and pandas are imported when first used, so that a program that only plans starts sooner.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from liftcoast.analysis.scenario import Scenario, ScenarioSet
from liftcoast.analysis.strategy import Strategy, plan_scenarios
from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.facts.kinds import facts_from, grid_facts
from liftcoast.planning.request import grid_request, request_from
from liftcoast.planning.setup import planner_with, with_settings
from liftcoast.reports import export as sheets
from liftcoast.reports.problems import WordedPlan
from liftcoast.reports.strategies import summary_table

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = [
    "Bundle",
    "Race",
    "Scenario",
    "compare",
    "debrief",
    "export",
    "laps_frame",
    "plan",
    "replay",
    "summary_frame",
]

EventOrBundle = str | Path | Bundle


def _bundle(event: EventOrBundle) -> Bundle:
    return event if isinstance(event, Bundle) else Bundle(event)


class Race:
    """A live race: tell it facts, and ask it for the call.

    `cars` are the team's one or two. With `path` the race is stored there. If that file exists
    the race is reopened as it was, on its own bundle and from its own grid.
    """

    def __init__(
        self,
        event: EventOrBundle | None = None,
        cars: Sequence[str] = (),
        ambient_c: float | None = None,
        battery_c: float | None = None,
        changes: Mapping[str, Any] | None = None,
        path: str | Path | None = None,
    ) -> None:
        from liftcoast.pitwall.opening import open_race, team_cars

        cars = team_cars(cars)
        grid = grid_facts(cars, changes, ambient_c=ambient_c, battery_c=battery_c)
        self._race = open_race(event, cars, Path(path) if path else None, grid)
        if (log := self._race.log) and log.notice:
            warnings.warn(log.notice, RuntimeWarning, stacklevel=2)

    def tell(self, fact: Mapping[str, Any]) -> None:
        """Add a fact. A bad one raises `InputError` and changes nothing."""
        self._race.tell(*facts_from(fact))

    def call(self, car: str | None = None, options: bool = True) -> dict[str, Any]:
        """The call for the coming lap, as `replay --json` prints it. It is logged as issued."""
        from liftcoast.reports.call import call_json, storage_warnings

        watching = self.watching
        said = call_json(self._race.issue(car, rank=True), options)
        if not watching:
            said["warnings"] += storage_warnings(self._race)
        return said

    def what_if(self, question: str, car: str | None = None) -> dict[str, Any]:
        """The plan for a line such as `sc 5`, `+1` or `push 3`. The race is left as it is."""
        from liftcoast.analysis.what_if import what_if
        from liftcoast.analysis.what_if_places import expected_places
        from liftcoast.reports.what_if import what_if_json

        answer = what_if(self._race.advice(car), question)
        return what_if_json(answer, expected_places(answer, self._race.ranking_job(car)))

    def forecast(self) -> dict[str, Any]:
        """Every car's chance of each finishing place, as `forecast --json` prints it."""
        from liftcoast.analysis.forecast import live_forecast
        from liftcoast.estimation.field import read_field
        from liftcoast.reports.forecast import forecast_json

        race = self._race
        advice = race.advice(max(race.facts.team, key=race.laps_done))
        return forecast_json(live_forecast(advice, read_field(race.facts, race.rules)))

    @property
    def watching(self) -> bool:
        """Whether another program is writing the race's file. Until it stops, `tell` is refused."""
        self._race.catch_up()
        return self._race.watching

    def undo(self) -> None:
        """Take back the last fact that was told."""
        self._race.undo()

    def close(self) -> None:
        """Let another program write the race's file. It warns if facts are still unsaved."""
        self._race.close()
        if (log := self._race.log) and log.problem:
            warnings.warn(f"Facts were left unsaved: {log.problem}", RuntimeWarning, stacklevel=2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def plan(
    event: EventOrBundle,
    changes: dict[str, Any] | None = None,
    boost_due: bool | None = None,
    **state: float,
) -> WordedPlan:
    """The best plan from the grid, or from a state given by the columns of a states file."""
    bundle = _bundle(event)
    planner, settings = planner_with(bundle, changes or {})
    rules = planner.rules
    request = request_from(
        rules, grid_request(bundle.event, rules).state._replace(**state), boost_due
    )
    return WordedPlan.of(planner.plan(with_settings(request, settings)))


def compare(
    event: EventOrBundle,
    ambients_c: Iterable[float] = (),
    race_lengths: Iterable[int] = (),
    scenarios: Iterable[Scenario] = (),
    changes: dict[str, Any] | None = None,
) -> list[Strategy]:
    """A strategy for each ambient temperature at each race length, then one for each scenario."""
    wanted = ScenarioSet(
        ambients_c=tuple(map(float, ambients_c)),
        race_lengths=tuple(map(int, race_lengths)),
        scenarios=tuple(scenarios),
        changes=changes or {},
    )
    return plan_scenarios(_bundle(event), wanted)


def laps_frame(strategies: Sequence[Strategy]) -> "DataFrame":
    """The sheets' figures: a row for each lap of each strategy."""
    from pandas import DataFrame

    return DataFrame(sheets.long_rows(strategies), columns=list(sheets.LONG_COLUMNS))


def summary_frame(strategies: Sequence[Strategy]) -> "DataFrame":
    from pandas import DataFrame

    table = summary_table(strategies)
    return DataFrame(table.rows, columns=[column.key for column in table.columns])


def export(path: str | Path, strategies: Sequence[Strategy]) -> None:
    """Write a .pdf, .xlsx or .csv file."""
    sheets.export(Path(path), strategies)


def replay(
    log: str | Path, event: str | None = None, ambient_c: float | None = None
) -> list[dict[str, Any]]:
    """What `liftcoast replay --json` prints."""
    from liftcoast.pitwall.past_race import read_past_race
    from liftcoast.pitwall.replay import Replay
    from liftcoast.reports.call import replay_json

    past = read_past_race(Path(log), event).with_grid({}, ambient_c=ambient_c)
    return replay_json(Replay(past))


def debrief(
    log: str | Path,
    event: str | None = None,
    car: str | None = None,
    export: str | Path | None = None,
    next_race: str | Path | None = None,
) -> dict[str, Any]:
    """What `liftcoast debrief --json` prints. The last two are files to write, as its options are."""
    from liftcoast.analysis.debrief.debrief import debrief_of
    from liftcoast.analysis.debrief.next_race import store_next_race
    from liftcoast.pitwall.past_race import read_past_race
    from liftcoast.reports.debrief import debrief_json
    from liftcoast.reports.debrief_files import export_debrief

    past = read_past_race(Path(log), event, car=car)
    if car and car not in past.cars:
        raise InputError(f"car is {car!r}; allowed is a team car of a race log")
    found = debrief_of(past)
    if export:
        export_debrief(Path(export), found)
    if next_race:
        store_next_race(found, Path(next_race))
    return debrief_json(found)

"""liftcoast from Python. Bad input raises `liftcoast.errors.InputError`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from liftcoast.analysis.scenario import Scenario, ScenarioSet
from liftcoast.analysis.strategy import Strategy, plan_scenarios
from liftcoast.bundle.bundle import Bundle
from liftcoast.pitwall import replay as logs
from liftcoast.pitwall.settings import planner_with
from liftcoast.planning.request import grid_request, request_from
from liftcoast.reports import export as sheets
from liftcoast.reports.problems import WordedPlan
from liftcoast.reports.strategies import summary_table

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = [
    "Bundle",
    "Scenario",
    "compare",
    "export",
    "laps_frame",
    "plan",
    "replay",
    "summary_frame",
]

Event = str | Path | Bundle


def _bundle(event: Event) -> Bundle:
    return event if isinstance(event, Bundle) else Bundle(event)


def plan(
    event: Event,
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
    return WordedPlan.of(planner.plan(settings.applied_to(request, 0)))


def compare(
    event: Event,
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
    bundle, entries = logs.open_log(Path(log), event)
    return [
        advice.to_json()
        for advice in logs.replay(bundle, logs.with_grid(entries, {}, ambient_c=ambient_c))
    ]

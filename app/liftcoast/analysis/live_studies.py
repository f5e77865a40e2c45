"""What the Live tab works out beside the call, and away from an entry's path."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import is_
from typing import Any, NamedTuple

from liftcoast.analysis.forecast import live_forecast
from liftcoast.analysis.live_view import LiveView
from liftcoast.analysis.what_if import WhatIf, standing_answers, what_if
from liftcoast.analysis.what_if_lap_count import count_choice
from liftcoast.analysis.what_if_places import expected_places
from liftcoast.pitwall.advice import Advice

WHAT_IF, COUNT, STANDING = "what-if", "lap count", "standing answers"
PLACES, RANKING, FORECAST = "places", "ranking of car ", "forecast"


class Study(NamedTuple):
    """Work that may be done on any thread. Its result holds while it rests on the same objects."""

    name: str
    rests_on: tuple[object, ...]
    work: Callable[[], Any]

    def is_same_as(self, other: "Study") -> bool:
        return self.name == other.name and all(map(is_, self.rests_on, other.rests_on))


def has_count_choice(advice: Advice) -> bool:
    return advice.lap < advice.count.likeliest < advice.count.covered


def quick_studies(view: LiveView, asked: str) -> Iterator[Study]:
    """Those of a few plans each, the most urgent first. `asked` is the what-if's line, if any."""
    advice = view.advice
    basis = advice.quickest.planned, advice.situation
    if asked:
        yield Study(WHAT_IF, (*basis, asked), partial(what_if, advice, asked))
    if has_count_choice(advice):
        yield Study(COUNT, basis, partial(count_choice, advice))
    yield Study(STANDING, basis, partial(standing_answers, advice))


def field_studies(view: LiveView, answer: WhatIf | None) -> Iterator[Study]:
    """Those that simulate races, the most urgent first."""
    ours = view.advice.car
    rankings = {
        car: Study(RANKING + car, (view.jobs[car],), view.jobs[car].run) for car in view.ranking
    }
    if ours in rankings:
        yield rankings.pop(ours)
    if answer and (job := view.jobs.get(ours)):
        yield Study(PLACES, (answer, job), partial(expected_places, answer, job))
    yield from rankings.values()
    field, leading = view.field, max(view.calls.values(), key=lambda advice: advice.lap)
    if field.cars and field.chart.lap and not field.stale:
        basis = field.cars, leading.situation
        yield Study(FORECAST, basis, partial(live_forecast, leading, field))

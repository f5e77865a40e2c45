"""A planner and a request that follow the engineer's settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from liftcoast.bundle.bundle import Bundle
from liftcoast.facts.settings import Settings, changed
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import KwhByLap, Margins, Request


def planner_with(bundle: Bundle, changes: Mapping[str, Any]) -> tuple[Planner, Settings]:
    """For planning outside a race, where nothing has been learned."""
    rules, settings = changed(bundle.event.rules, Settings(), changes)
    return Planner(bundle, settings.in_weather(rules), settings.offsets()), settings


def kwh_by_lap(wishes: Mapping[int, float], first_lap: int) -> KwhByLap:
    """The wishes that have not lapsed, as a request takes them."""
    return tuple(sorted((lap, kwh) for lap, kwh in wishes.items() if lap >= first_lap and kwh))


def with_settings(request: Request, settings: Settings, laps_done: int = 0) -> Request:
    """A choice for a lap among those done has lapsed, and takes its time or amount with it."""
    attack_on = tuple(lap for lap in settings.attack_on if lap > laps_done)
    boost_lapsed = settings.boost_on is not None and settings.boost_on <= laps_done
    return replace(
        request,
        margins=Margins(settings.reserve_kwh, settings.margin_c),
        attack_on=attack_on,
        no_attack_on=settings.no_attack_on,
        attack_s=settings.attack_s if attack_on == settings.attack_on else None,
        boost_on=None if boost_lapsed else settings.boost_on,
        boost_kwh=None if boost_lapsed else settings.boost_kwh,
        no_boost_on=settings.no_boost_on,
        lap_epl_kwh=settings.lap_epl_kwh,
        energy_after=kwh_by_lap(settings.energy_after, request.next_lap),
        extra_kwh=kwh_by_lap(settings.extra_kwh, request.next_lap),
        q_positions=settings.q_positions,
        energy_only=settings.energy_only,
    )

"""Refusing a fact that no race under these rules can produce. Early or surprising ones pass."""

from collections.abc import Sequence

from msgspec.structs import replace

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError, require_between
from liftcoast.estimation.timeline import changes_by_lap
from liftcoast.event.rules import MAX_LAPS, Rules
from liftcoast.facts.decisions import Change
from liftcoast.facts.fact import CarFact, Fact
from liftcoast.facts.laps import CarLapFact, LapDone, LapFact
from liftcoast.facts.settings import Settings, changed, is_rule
from liftcoast.facts.standing import StandingFacts
from liftcoast.facts.timing import Ruling


def addressed(facts: Sequence[Fact], team: tuple[str, ...]) -> list[Fact]:
    """The facts with each change's car settled. With two cars, a fact about one must name it."""
    found = []
    for fact in facts:
        if isinstance(fact, Change) and fact.car:
            if fact.car not in team:
                raise InputError(f"car {fact.car!r} is not the team's, so it has no settings")
            fact = replace(fact, car=None) if is_rule(fact.name) or len(team) == 1 else fact
        if len(team) > 1 and isinstance(fact, CarFact | CarLapFact) and fact.car is None:
            if isinstance(fact, LapDone) and len(facts) > 1:  # the row may be for both cars
                continue
            raise InputError(f"car is missing; allowed is {' or '.join(team)}, or a rival's number")
        found.append(fact)
    return found


class RulesByLap:
    """The rules as the changes that stand leave them after each lap. Bad changes raise."""

    def __init__(self, bundle: Bundle, facts: StandingFacts) -> None:
        self.revision = facts.revision(Change)
        self._from_lap = {-1: bundle.event.rules}
        for car in facts.team:  # the rules are the same for both, and the settings may not be
            rules, settings = bundle.event.rules, Settings()
            for lap, changes in changes_by_lap(facts, car).items():
                rules, settings = changed(rules, settings, changes)
                for position in settings.q_positions:
                    require_between("a Q position", position, *bundle.event.ranges.q_mode)
                self._from_lap[lap] = rules

    def after(self, lap: int = MAX_LAPS) -> Rules:
        return self._from_lap[max(first for first in self._from_lap if first <= lap)]


def require_possible(fact: Fact, rules_by_lap: RulesByLap) -> None:
    rules = rules_by_lap.after(fact.lap if isinstance(fact, LapFact) else MAX_LAPS)
    if isinstance(fact, Ruling):
        require_between("deduction_kwh", fact.deduction_kwh or 0, 0, rules.energy_kwh, "kWh")
    if not isinstance(fact, LapFact):
        return
    for column, value in fact.columns.items():
        match column:
            case "energy_kwh" | "official_deduction_kwh":
                require_between(column, value, 0, rules.energy_kwh, "kWh")
            case "energy_pct":
                require_between(column, value, 0, 100, "%")
            case "official_laps":
                require_between(column, value, max(fact.lap, 1), MAX_LAPS)
            case "attacks_left":
                require_between(column, value, 0, rules.attack.count)
            case "pit" if value and not rules.pit_boost:
                raise InputError(
                    "boost_kwh or pit is given, but this race's rules have no Pit Boost"
                )

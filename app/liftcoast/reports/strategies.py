"""The lap table and the comparison table. Every view and file takes its figures from here."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from liftcoast.analysis.heat_risk import overheat_chance
from liftcoast.analysis.strategy import Strategy
from liftcoast.planning.explain import limited_by, pace_cost_s
from liftcoast.planning.plan import Plan
from liftcoast.reports.problems import plan_json, problem_text, warning_texts
from liftcoast.reports.table import Cell, Column, Table
from liftcoast.reports.wishes import wishes_facts
from liftcoast.reports.words import lap_note, laps, rules_summary, verdict

SHEET_FORMAT = 1
LAP_COLUMNS = (
    Column("lap", "Lap", "", 0),
    Column("epl_kwh", "EPL", "kWh", 2),
    Column("q_mode", "Q", "", 2),
    Column("note", "Mode"),
    Column("lap_time_s", "Time", "s", 2),
    Column("energy_kwh", "Left", "kWh", 2),
    Column("energy_pct", "Left", "%", 1),
    Column("battery_c", "Battery", "°C", 1),
    Column("one_more_kwh", "+1 lap", "kWh", 2),
    Column("power_mode", "Power mode", "", 0),
)
SUMMARY_COLUMNS = (
    Column("name", "Scenario"),
    Column("ambient_c", "Ambient", "°C", 1),
    Column("laps", "Laps", "", 0),
    Column("race_time_s", "Race time", "s", 2),
    Column("gap_s", "Gap", "s", 2),
    Column("energy_kwh", "Left", "kWh", 2),
    Column("peak_c", "Peak", "°C", 1),
    Column("q_mode", "Top Q", "", 2),
    Column("attack_laps", "Attacks"),
    Column("limited_by", "Limited by"),
    Column("pit_lap", "Pit", "lap", 0),
    Column("overheat_pct", "Heat risk", "%", 0),
)
_ONE_MORE_COLUMN = Column("one_more_s", "+1 lap", "s", 1)


def lap_table(
    printed: Plan, one_more_kwh: dict[int, float], thermal: bool = True, power_mode: bool = False
) -> Table:
    """`power_mode` adds the mode as a number, for files that programs read."""
    columns = LAP_COLUMNS if power_mode else LAP_COLUMNS[:-1]
    rows: list[list[Cell]] = [
        [
            lap.lap,
            lap.epl_kwh,
            lap.q_mode,
            lap_note(lap),
            lap.lap_time_s,
            lap.energy_kwh,
            100 * lap.energy_kwh / printed.rules.energy_kwh,
            lap.battery_c if thermal else None,
            one_more_kwh.get(lap.lap),
            lap.power_mode,
        ]
        for lap in printed.laps
    ]
    return Table.of(columns, [row[: len(columns)] for row in rows])


def strategy_table(strategy: Strategy, power_mode: bool = False) -> Table:
    return lap_table(
        strategy.printed,
        strategy.one_more.targets_kwh,
        strategy.planner.bundle.manifest.thermal,
        power_mode,
    )


def summary_table(strategies: Sequence[Strategy]) -> Table:
    """A gap is to the first strategy with the same number of laps."""
    rows: list[list[Cell]] = []
    first_s: dict[int, float] = {}
    for strategy in strategies:
        plan, thermal = strategy.plan, strategy.planner.bundle.manifest.thermal
        rows.append(
            [
                strategy.name,
                strategy.ambient_c,
                len(plan.laps),
                plan.race_time_s,
                plan.race_time_s - first_s.setdefault(len(plan.laps), plan.race_time_s),
                plan.laps[-1].energy_kwh,
                max(lap.battery_c for lap in plan.laps) if thermal else None,
                max(lap.q_mode for lap in plan.laps),
                " & ".join(map(str, plan.attack_laps)),
                limited_by(plan) if plan.feasible else "NOT FEASIBLE",
                plan.boost_lap.lap if plan.boost_lap else None,
                100 * overheat_chance(strategy) if thermal else None,
            ]
        )
    return Table.of(SUMMARY_COLUMNS, rows)


def comparison_table(strategies: Sequence[Strategy]) -> Table:
    """The summary, with what it costs to cover a lap more."""
    summary = summary_table(strategies)
    rows = zip(summary.rows, map(_one_more_cost, strategies), strict=True)
    return Table.of((*summary.columns, _ONE_MORE_COLUMN), [[*row, cost] for row, cost in rows])


def _one_more_cost(strategy: Strategy) -> Cell:
    longer = strategy.one_more.plan
    if longer is None or not longer.feasible:
        return "NO"
    return pace_cost_s(strategy.restart.plan if strategy.restart else strategy.opening, longer)


def ambient_sweeps(strategies: Sequence[Strategy]) -> list[list[Strategy]]:
    """The sets of strategies that differ in nothing but the ambient temperature, each in its order."""
    alike: dict[Hashable, dict[float, Strategy]] = {}
    for strategy in strategies:
        request, planner = strategy.opening.request, strategy.planner
        if not strategy.restart:
            rest = replace(request, state=request.state._replace(ambient_c=0.0))
            key = rest, planner.rules, planner.car.offsets
            alike.setdefault(key, {})[strategy.ambient_c] = strategy
    return [[found[c] for c in sorted(found)] for found in alike.values() if len(found) > 1]


def sweep_name(sweep: Sequence[Strategy]) -> str:
    quickest_s = min(strategy.plan.race_time_s for strategy in sweep)
    return f"{laps(len(sweep[0].plan.laps))}, from {quickest_s:.2f} s"


def strategy_json(strategy: Strategy) -> dict[str, Any]:
    return {"name": strategy.name, "ambient_c": strategy.ambient_c, **plan_json(strategy.plan)}


def one_more_problem(strategy: Strategy) -> str | None:
    """What is wrong with the race that is a lap longer."""
    longer = strategy.one_more.plan
    return problem_text(longer) if longer else None


def facts(strategy: Strategy) -> list[tuple[str, str]]:
    """What a sheet states above its table."""
    plan, bundle, offsets = strategy.plan, strategy.planner.bundle, strategy.planner.car.offsets
    start, margins = plan.request.state, plan.request.margins
    found = [
        ("Event", bundle.event.label),
        (
            "Verdict",
            " ".join([verdict(strategy.printed).removesuffix(".") + ".", *warning_texts(plan)]),
        ),
        ("Race time", f"{plan.race_time_s:.2f} s over {laps(len(plan.laps))}"),
        (
            "From",
            f"{start.energy_kwh:.2f} kWh, battery {start.battery_c:.1f} °C, "
            f"ambient {start.ambient_c:.1f} °C",
        ),
        ("Rules", rules_summary(plan.rules)),
        (
            "Margins",
            f"{margins.reserve_kwh:.2f} kWh in reserve, {margins.battery_c:.2f} °C under the limit",
        ),
        ("Bundle", f"{bundle.identity}; times and temperatures are the model's, not measured"),
    ]
    found += wishes_facts(strategy.opening)
    if problem := one_more_problem(strategy):
        found.append(("+1 lap", f"NOT FEASIBLE. {problem}"))
    if offsets != type(offsets)() or strategy.bias_kwh:
        scales = f"heating × {offsets.heat_scale:.2f}, cooling × {offsets.cooling_scale:.2f}"
        found.append(
            (
                "Car",
                f"pace {offsets.pace_s:+.2f} s, {scales}, tow {offsets.tow:.0%}, "
                f"driver {strategy.bias_kwh:+.3f} kWh",
            )
        )
    return found


def comparison_facts(strategies: Sequence[Strategy]) -> list[tuple[str, str]]:
    """What holds for every strategy of a comparison, and what its columns mean."""
    return [
        *(fact for fact in facts(strategies[0]) if fact[0] in ("Event", "Bundle")),
        ("Gap", "to the first scenario with the same number of laps"),
        ("Heat risk", "the estimated chance of overheating, if the sheet is never adjusted"),
        ("+1 lap", "the time lost by saving for a lap more; NO if that lap cannot be reached"),
    ]

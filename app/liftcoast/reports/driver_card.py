"""What the driver's card says: the targets, the checkpoints and the windows, and nothing constant."""

from liftcoast.analysis.sheet_windows import AttackWindow, attack_windows, one_fewer_kwh, pit_window
from liftcoast.analysis.strategy import Strategy
from liftcoast.planning.options import Laps
from liftcoast.planning.plan import PlannedLap
from liftcoast.reports.strategies import one_more_problem
from liftcoast.reports.table import Cell, Column, Table
from liftcoast.reports.words import DOT, clock, verdict

_LAPS_BETWEEN_CHECKS = 5
_COLUMNS = (
    Column("lap", "Lap", "", 0),
    Column("epl_kwh", "EPL", "kWh", 2),
    Column("note", "Do"),
    Column("q_mode", "Q", "", 2),
    Column("energy_kwh", "Left", "kWh", 1),
    Column("energy_pct", "Left", "%", 1),
    Column("one_more_kwh", "+1 lap", "kWh", 2),
    Column("one_fewer_kwh", "−1 lap", "kWh", 2),
)


def card_table(strategy: Strategy) -> Table:
    """The energy is checked every fifth lap, on arriving for the stop, and with one lap to go."""
    plan, fewer_kwh = strategy.printed, one_fewer_kwh(strategy)
    q_varies = len({lap.q_mode for lap in plan.laps}) > 1
    rows: list[list[Cell]] = []
    for lap in plan.laps:
        to_go = plan.laps[-1].lap - lap.lap
        checked = to_go == 1 or (to_go > 1 and lap.lap % _LAPS_BETWEEN_CHECKS == 0)
        left_kwh = lap.energy_kwh - (lap.boost_kwh or 0)
        checks = [left_kwh, 100 * left_kwh / plan.rules.energy_kwh]
        rows.append(
            [
                lap.lap,
                lap.epl_kwh,
                _to_do(lap),
                lap.q_mode if q_varies else None,
                *(checks if checked or lap.boost_kwh else [None, None]),
                strategy.one_more.targets_kwh.get(lap.lap),
                fewer_kwh.get(lap.lap),
            ]
        )
    return Table.of(_COLUMNS, rows).without_blank_columns()


def _to_do(lap: PlannedLap) -> str:
    return "PIT" if lap.boost_kwh else "ATTACK" if lap.attack else "SC" if lap.flag else ""


def card_facts(strategy: Strategy) -> list[tuple[str, str]]:
    """What stands above the table."""
    plan = strategy.printed
    found = [("Event", strategy.planner.bundle.event.label)]
    found += [] if plan.feasible else [("Verdict", verdict(plan))]
    windows = attack_windows(strategy)
    for number, lap in enumerate((lap for lap in plan.laps if lap.attack), 1):
        found.append((f"Attack {number}", _attack_text(lap, windows.get(lap.lap))))
    if (stop := plan.boost_lap) and (boost := plan.rules.pit_boost):
        low_kwh, high_kwh = boost.window_kwh(plan.rules.energy_kwh)
        parts = [f"End of lap {stop.lap}, +{stop.boost_kwh:g} kWh"]
        parts += [f"window {_laps_text(laps)}" for laps in [pit_window(strategy)] if laps]
        found.append(("Pit", DOT.join([*parts, f"with {high_kwh:.1f} to {low_kwh:.1f} kWh"])))
    if len(q_modes := {lap.q_mode for lap in plan.laps}) == 1 and max(q_modes):
        found.append(("Q mode", f"{max(q_modes):.2f} on every lap"))
    if one_more_problem(strategy):
        found.append(("+1 lap", "NOT FEASIBLE. The lap sheet says why."))
    return found


def _attack_text(lap: PlannedLap, window: AttackWindow | None) -> str:
    parts = [f"Lap {lap.lap}" + (f", for {clock(lap.attack_s, 0)}" if lap.attack_s else "")]
    if window and window.as_good.first < window.as_good.last:
        parts.append(f"as good on {_laps_text(window.as_good)}")
    if window:
        parts.append(f"last chance lap {window.last_lap}")
    return DOT.join(parts)


def _laps_text(laps: Laps) -> str:
    return (
        f"laps {laps.first} to {laps.last}" if laps.first < laps.last else f"lap {laps.first} only"
    )

"""The strategy workbook: a comparison, a sheet for each strategy, and the safety-car table."""

import re
from collections.abc import Sequence

from liftcoast.analysis.strategy import Progress, Strategy
from liftcoast.reports.safety_cars import safety_car_facts, safety_car_table
from liftcoast.reports.strategies import (
    SHEET_FORMAT,
    comparison_facts,
    comparison_table,
    facts,
    strategy_table,
)
from liftcoast.reports.workbook import Workbook


def xlsx_bytes(strategies: Sequence[Strategy], card: int, progress: Progress) -> bytes:
    book = Workbook("liftcoast sheet format", SHEET_FORMAT)
    comparison = book.sheet(
        "Comparison", comparison_table(strategies), comparison_facts(strategies)
    )
    comparison.chart("ambient_c", ["race_time_s"], joined=False)
    for number, strategy in enumerate(strategies, 1):
        name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "_", f"{number} {strategy.name}")[:24].strip()
        about = [("Scenario", strategy.name), *facts(strategy)]
        sheet = book.sheet(name, strategy_table(strategy, power_mode=True), about)
        for key in ("epl_kwh", "energy_kwh", "battery_c"):
            sheet.chart("lap", [key])
        progress(number / len(strategies))
    chosen = strategies[card]
    if (table := safety_car_table(chosen)).rows:
        book.sheet("Safety car", table, [("Scenario", chosen.name), *safety_car_facts(chosen)])
    return book.closed()

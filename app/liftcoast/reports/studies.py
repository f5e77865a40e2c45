"""Tables of the studies that go with a comparison, and of fits to practice."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from liftcoast.analysis.risk import Risk
from liftcoast.analysis.wrong_weather import WrongWeather
from liftcoast.reports.table import Cell, Column, Table

if TYPE_CHECKING:
    from liftcoast.analysis.practice import PracticeFit

_RISK_COLUMNS = (
    Column("caller", "Calls from"),
    Column("races", "Races", "", 0),
    Column("finished", "Finish", "%", 1),
    Column("out_of_energy", "No energy", "%", 1),
    Column("overheated", "Overheat", "%", 1),
    Column("penalised", "Penalty", "%", 1),
    Column("green_p5", "Green 5 %", "s", 1),
    Column("green_p50", "Green median", "s", 1),
    Column("green_p95", "Green 95 %", "s", 1),
    Column("p95", "Any 95 %", "s", 1),
)


def risk_table(risks: Sequence[Risk]) -> Table:
    rows: list[list[Cell]] = []
    for risk in risks:
        found = risk.to_json()
        shares = [100 * found[column.key] for column in _RISK_COLUMNS[2:6]]
        times_s = [*(risk.green_times_s or [None] * 3), risk.times_s[-1] if risk.times_s else None]
        rows.append([risk.caller, found["races"], *shares, *times_s])
    return Table.of(_RISK_COLUMNS, rows)


def wrong_weather_table(wrong: WrongWeather) -> Table:
    columns = [
        Column("planned", "Plan for", "°C", 1),
        *(Column(f"{c:g}", f"{c:g}", "°C", 1) for c in wrong.ambients_c),
    ]
    rows: list[list[Cell]] = [
        [
            ambient_c,
            *(
                f"lap {lap:.0f}" if lap else lost_s
                for lost_s, lap in zip(losses_s, laps, strict=True)
            ),
        ]
        for ambient_c, losses_s, laps in zip(
            wrong.ambients_c, wrong.lost_s.tolist(), wrong.overheats_on_lap, strict=True
        )
    ]
    return Table.of(columns, rows)


def practice_lines(fit: "PracticeFit") -> list[str]:
    lines = [", ".join(f"{name} = {value:g}" for name, value in fit.figures.items())]
    lines += [fit.basis] if fit.basis else []
    for residuals in fit.residuals:
        shown = list(residuals.values.items())
        each = " ".join(
            f"{number}:{value:+.2f}" for number, value in shown[:: -(-len(shown) // 40)]
        )
        lines.append(
            f"{residuals.name}: {residuals.rms:.3f} {residuals.unit} rms over {len(shown)}; "
            f"measured less fitted {each}"
        )
    return lines

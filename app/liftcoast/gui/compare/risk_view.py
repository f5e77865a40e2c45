"""The risk study: its assumptions, its figures, and fans of energy and temperature."""

from typing import Any

import msgspec
import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from liftcoast.analysis.risk import Risk
from liftcoast.analysis.risk_assumptions import Assumptions
from liftcoast.analysis.strategy import Strategy
from liftcoast.errors import InputError
from liftcoast.event.schema import validated
from liftcoast.feeds.values import parse_count
from liftcoast.gui.form import Form, FormField
from liftcoast.gui.plot import DASHED, SOLID, Plot
from liftcoast.gui.table import TableView
from liftcoast.gui.widgets import Text, button, column, fill, scrolling, split
from liftcoast.reports.studies import risk_table

LIVE_RACES = 200
_FIELDS: list[FormField | str] = [
    FormField("races", "Races", parse_count),
    FormField("seed", "Seed", parse_count),
    "Standard deviations",
    FormField("ambient_sigma_c", "Ambient °C"),
    FormField("heat_sigma_pct", "Heating %"),
    FormField("cooling_sigma_pct", "Cooling %"),
    FormField("pace_sigma_s", "Pace s"),
    FormField("driver_bias_sigma_kwh", "Driver bias kWh"),
    FormField("driver_sigma_kwh", "Each lap kWh"),
    "Safety car",
    FormField("safety_car_chance", "Chance, 0 to 1"),
    FormField("safety_car_most_laps", "Most laps", parse_count),
]


class RiskView(QWidget):
    batch_wanted = Signal()
    live_wanted = Signal()
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.assumptions, self.form = Assumptions(), Form(_FIELDS)
        self.form.show_values(msgspec.to_builtins(self.assumptions))
        self.form.edited.connect(self._assumed)
        self.form.refused.connect(self.refused)
        self.run = button("Run sheet and actor", self.batch_wanted.emit)
        self.run_live = button(f"Run {LIVE_RACES} with Live's planner", self.live_wanted.emit)
        self.caption, self.table = Text("Choose a scenario in the table, and run."), TableView()
        self.energy = Plot("Energy over the plan (kWh), 5 to 95 %", "lap")
        self.battery = Plot("Battery (°C), 5 to 95 %", "lap")
        self.strategy: Strategy | None = None
        self.risks: list[Risk] = []
        results = split(
            (column(self.caption, self.table), 32),
            (split((self.energy, 1), (self.battery, 1)), 68),
            upright=True,
        )
        fill(
            self,
            split((scrolling(column(self.form, self.run, self.run_live, None)), 22), (results, 78)),
            4,
        )

    def _assumed(self, name: str, value: Any) -> None:
        try:
            self.assumptions = validated(
                msgspec.to_builtins(self.assumptions) | {name: value}, Assumptions, "risk"
            )
        except InputError as error:
            self.refused.emit(str(error))
        else:
            self.show_risks(None, [])
        self.form.show_values(msgspec.to_builtins(self.assumptions))

    def show_risks(self, strategy: Strategy | None, risks: list[Risk]) -> None:
        """Results for the strategy that is already shown are added to its others."""
        kept = self.risks if strategy and strategy is self.strategy else []
        self.strategy = strategy
        self.risks = list({risk.caller: risk for risk in kept + risks}.values())
        self.caption.say(
            f"{strategy.name}. Green times are of finishers that met no safety car."
            if strategy
            else "Choose a scenario in the table, and run."
        )
        self.table.show_table(risk_table(self.risks))
        self.energy.begin()
        self.battery.begin()
        for index, risk in enumerate(self.risks if strategy else []):
            assert strategy
            plan, theme = strategy.opening, self.energy.theme
            laps = np.arange(len(risk.finishes.energy_fan_kwh))
            planned_kwh = np.interp(
                laps,
                plan.column("lap"),
                plan.column("energy_kwh"),
                left=plan.request.state.energy_kwh,
            )
            for plot, fan in (
                (self.energy, risk.finishes.energy_fan_kwh - planned_kwh[:, None]),
                (self.battery, risk.finishes.battery_fan_c),
            ):
                plot.band(laps, fan[:, 0], fan[:, 4], theme.series(index), 35)
                plot.band(laps, fan[:, 1], fan[:, 3], theme.series(index), 45)
                plot.line(laps, fan[:, 2], theme.series(index), DASHED if index == 0 else SOLID)
            key = f"{'─ ─' if index == 0 else '───'} {risk.caller}"
            self.battery.label(
                0, plan.rules.battery_limit_c, key, theme.series(index), (0, -0.7 * index)
            )
            self.battery.level(plan.rules.battery_limit_c, theme.bad)
        self.energy.end()
        self.battery.end()

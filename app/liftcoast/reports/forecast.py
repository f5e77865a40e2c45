"""The forecast as a table and as JSON."""

from typing import Any

from liftcoast.analysis.forecast import CarForecast, Forecast
from liftcoast.feeds.live.adapter import printable
from liftcoast.reports.table import Cell, Column, Table
from liftcoast.simulation.field.state import POINTS

FORECAST_NOTE = (
    "Places on the road at the flag, from a model fitted to past races. "
    "A car finishes within its range four times in five."
)
FORECAST_COLUMNS = (
    Column("position", "P", "", 0),
    Column("car", "Car"),
    Column("finish", "Finish", "", 1),
    Column("range", "Range"),
    Column("win", "Win", "%", 0),
    Column("podium", "Podium", "%", 0),
    Column("points", "Points", "%", 0),
)


def forecast_table(forecast: Forecast) -> Table:
    return Table.of(FORECAST_COLUMNS, [_row(car) for car in forecast.cars])


def _row(car: CarForecast) -> list[Cell]:
    chances = (100 * car.chance_of_top(places) for places in (1, 3, len(POINTS)))
    return [car.position, printable(car.car, 8), car.expected_position, range_text(car), *chances]


def range_text(car: CarForecast) -> str:
    best, worst = car.likely_places()
    return f"P{best}" if best == worst else f"P{best}-{worst}"


def forecast_json(forecast: Forecast) -> dict[str, Any]:
    cars = [
        {"car": car.car, "position": car.position, "finish": car.finish.round(6).tolist()}
        for car in forecast.cars
    ]
    return {"lap": forecast.lap, "cars": cars}

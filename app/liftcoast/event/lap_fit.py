"""The result of fitting a car to logged laps, which training writes and the window shows."""

from pathlib import Path

from liftcoast.event.schema import Record, read_document

LAP_FIT_FORMAT = 1


class FittedFigure(Record, frozen=True):
    """One figure of the event, such as `car.grip`, before and after the fit."""

    name: str
    before: float
    value: float
    error: float
    """One standard error."""
    pinned: bool
    """False if the logs say little about it, so that it still rests on its value before."""


class LapFit(Record, frozen=True):
    """The logged and the modelled lap, a value for each step of the racing line."""

    format: int
    distance_m: tuple[float, ...]
    logged_kph: tuple[float, ...]
    """The mean of the logged race laps."""
    model_kph: tuple[float, ...]
    before_kph: tuple[float, ...]
    """The model's lap with the figures from before the fit."""
    figures: tuple[FittedFigure, ...]
    findings: tuple[str, ...]
    """Sentences on how close the fit came, and on the figures that the logs cannot pin down."""


def read_lap_fit(path: Path) -> LapFit:
    return read_document(path, LapFit, LAP_FIT_FORMAT)

"""An event: a circuit, a car and the rules, in one TOML file."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from liftcoast.event.rules import Rules
from liftcoast.event.schema import (
    Celsius,
    NonNegative,
    Positive,
    Record,
    Share,
    Span,
    read_document,
)

EVENT_FORMAT = 1

PositiveShare = Annotated[float, Meta(gt=0, le=1)]
Grip = Annotated[float, Meta(ge=0.3, le=3)]


class Circuit(Record, frozen=True):
    """A shipped circuit's name, or an outline or racing line file beside the event."""

    file: str
    start_m: NonNegative = 0.0
    """How far along the outline, in the order of its points, the start line lies."""
    reverse: bool = False
    length_m: Positive | None = None
    credit: str = ""


class Car(Record, frozen=True):
    """The car's mass, power, aerodynamics and grip."""

    mass_kg: Positive
    race_power_kw: Positive
    attack_power_kw: Positive
    regen_power_kw: Positive
    regen_credit: Share
    efficiency: PositiveShare
    drag_area_m2: Positive
    lift_area_m2: NonNegative
    rolling_resistance: Share
    grip: Grip
    drive_axle_load: PositiveShare
    regen_axle_load: PositiveShare
    braking_share: PositiveShare = 1.0
    """The share of the grip that the driver uses to slow down."""


class Qualifying(Record, frozen=True):
    """The car on a qualifying lap. Only a fit uses it; calls never do."""

    power_kw: Positive | None = None
    """The attack power unless given."""
    grip: Grip | None = None


class Battery(Record, frozen=True):
    """The battery's electrical and thermal figures. The three curves are given at the points of `soc`."""

    cells_in_series: Annotated[int, Meta(ge=1)]
    heat_capacity_kj_k: Positive
    resistance_ohm: Positive
    cooling_w_k: Positive
    empty_soc: Share
    soc: Annotated[tuple[Share, ...], Meta(min_length=2)]
    cell_voltage_v: tuple[Positive, ...]
    resistance_factor: tuple[Positive, ...]
    entropy_mv_k: tuple[Annotated[float, Meta(ge=-5, le=5)], ...]

    def __post_init__(self) -> None:
        curves = (self.cell_voltage_v, self.resistance_factor, self.entropy_mv_k)
        if any(len(curve) != len(self.soc) for curve in curves):
            raise ValueError(f"each curve needs {len(self.soc)} values, one for each soc")
        if any(low >= high for low, high in pairwise(self.soc)):
            raise ValueError("soc must rise")


class Grid(Record, frozen=True):
    """The temperatures that a race starts from unless others are given."""

    battery_c: Celsius
    ambient_c: Celsius


class Ranges(Record, frozen=True):
    """What the lap model covers. Energy left runs from zero to the allowance."""

    epl_kwh: tuple[Positive, Positive]
    q_mode: tuple[NonNegative, NonNegative]
    battery_c: tuple[Celsius, Celsius]
    ambient_c: tuple[Celsius, Celsius]

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            span: Span = getattr(self, name)
            if span[0] >= span[1]:
                raise ValueError(f"{name} runs from low to high")


class RaceTarget(Record, frozen=True):
    """A known race time, to fit the event to."""

    ambient_c: Celsius
    time_s: Positive


class LapTarget(Record, frozen=True):
    """A known lap time, to fit the event to."""

    epl_kwh: Positive
    time_s: Positive


class Fit(Record, frozen=True):
    """The figures that `liftcoast-train fit` may move, and the times it moves them towards."""

    figures: tuple[str, ...] = ()
    races: tuple[RaceTarget, ...] = ()
    laps: tuple[LapTarget, ...] = ()


class Source(Record, frozen=True):
    """Where one of the event's figures comes from."""

    basis: Literal["published", "unverified", "fitted", "estimated"]
    note: str


class Event(Record, frozen=True):
    """Everything in an event file."""

    format: int
    title: str
    circuit: Circuit
    rules: Rules
    grid: Grid
    car: Car
    battery: Battery
    ranges: Ranges
    estimated: bool = False
    qualifying: Qualifying = Qualifying()
    fit: Fit = Fit()
    sources: dict[str, Source] = {}  # noqa: RUF012  (msgspec copies the default)

    @property
    def label(self) -> str:
        """The name to show. An event that no real data backs says so wherever it appears."""
        return f"{self.title} (estimated)" if self.estimated else self.title

    def source_of(self, figure: str) -> Source:
        """Where a figure such as `car.grip` comes from. An entry for its table covers it."""
        while figure and figure not in self.sources:
            if figure == "rules.field":  # no regulation says how cars race each other
                return Source(basis="estimated", note="the priors for a new circuit")
            figure = figure.rpartition(".")[0]
        return self.sources.get(figure, Source(basis="estimated", note="no source given"))


def read_event(path: Path) -> Event:
    return read_document(path, Event, EVENT_FORMAT)

"""How cars race each other at an event: the `[rules.field]` table, and its priors."""

from typing import Annotated

from msgspec import Meta

from liftcoast.event.schema import Record

Seconds = Annotated[float, Meta(ge=0, le=30)]
Part = Annotated[float, Meta(ge=0, le=0.95)]


class FieldErrors(Record, frozen=True):
    """One standard error of each figure. The defaults are those of a circuit never raced on."""

    tow_share: Part = 0.02
    pass_margin_s: Seconds = 0.4
    attack_ease: Part = 0.2
    follow_gap_s: Seconds = 0.1
    held_saving: Part = 0.2
    scatter_s: Seconds = 0.1
    pace_spread_s: Seconds = 0.12
    detour_s: Seconds = 0.3
    early_saving: Part = 0.02
    retire_share: Part = 0.06
    mishaps: Seconds = 0.15
    neutralisations: Seconds = 0.4


class FieldFigures(Record, frozen=True):
    """The figures of the field simulator. The defaults are the priors for a new circuit."""

    cars: Annotated[int, Meta(ge=2, le=40)] = 22
    tow_share: Annotated[float, Meta(ge=0, le=0.2)] = 0.03
    """The share of a lap's energy that a car saves within 0.6 s of another."""
    pass_margin_s: Seconds = 0.6
    """How far ahead of another car its own pace must bring a car by the line, for it to get past."""
    attack_ease: Part = 0.7
    """The share of that margin that attack mode takes away."""
    follow_gap_s: Annotated[float, Meta(ge=0.05, le=3)] = 0.4
    """How far behind a car that is held up crosses the line."""
    held_saving: Part = 0.5
    """The share of the time lost while held up that comes back as saved energy."""
    scatter_s: Seconds = 0.4
    """The standard deviation of a car's green laps."""
    pace_spread_s: Seconds = 0.3
    """The standard deviation of pace between cars, at equal energy."""
    detour_s: Seconds = 1.35
    """What the attack detour costs against the cars behind, where they pass."""
    early_saving: Annotated[float, Meta(ge=0, le=0.3)] = 0.02
    """How far below an even split the field starts, as a share of it."""
    retire_share: Part = 0.14
    """The share of cars that do not finish."""
    mishaps: Annotated[float, Meta(ge=0, le=5)] = 0.3
    """Spins, contacts and trips down an escape road, for each car in a race."""
    neutralisations: Annotated[float, Meta(ge=0, le=5)] = 1.1
    """Safety cars in an average race."""
    error: FieldErrors = FieldErrors()

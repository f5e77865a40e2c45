"""The event's field figures as the simulator takes them: one value, or one for each race."""

from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array
from liftcoast.event.field import FieldFigures
from liftcoast.simulation.field.luck import Draw, Luck

_SHARES = ("attack_ease", "held_saving", "retire_share")
_LEAST_SHARE_OF_VALUE = 0.1


class Figures(NamedTuple):
    """See `FieldFigures`. Each is a number, or a float32 `[race, 1]` array."""

    tow_share: Array
    pass_margin_s: Array
    attack_ease: Array
    follow_gap_s: Array
    held_saving: Array
    scatter_s: Array
    pace_spread_s: Array
    detour_s: Array
    early_saving: Array
    retire_share: Array
    mishaps: Array
    neutralisations: Array


def best_figures(field: FieldFigures) -> Figures:
    return Figures(*(getattr(field, name) for name in Figures._fields))


def drawn_figures(field: FieldFigures, luck: Luck, errors: float = 1.0) -> Figures:
    """Other figures for each race, drawn about the event's with `errors` times their errors."""
    normal = luck.normal(Draw.FIGURES, 0, len(Figures._fields))
    drawn = []
    for column, name in enumerate(Figures._fields):
        value, error = getattr(field, name), errors * getattr(field.error, name)
        most = 0.95 if name in _SHARES else np.inf
        drawn.append(
            np.clip(value + error * normal[:, column, None], _LEAST_SHARE_OF_VALUE * value, most)
        )
    return Figures(*drawn)

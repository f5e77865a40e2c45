"""Fits the surrogate of the paper's appendix A: three networks with one sigmoid layer each."""

from functools import partial

import torch
from torch import Tensor

from liftcoast.bundle.lap_model import Lap
from liftcoast_training.lapsim.table import LapTable
from liftcoast_training.progress import Report, part_of, unreported
from liftcoast_training.surrogates.fit import SurrogateFit, fit_ours
from liftcoast_training.surrogates.least_squares import RowError, least_squares
from liftcoast_training.surrogates.network import (
    TorchSurrogate,
    sigmoid_network,
)
from liftcoast_training.surrogates.subnetworks import FitRows, Subnetwork, side_by_side

_SHALLOW = Subnetwork(3, 6, 1), Subnetwork(3, 6, 1), Subnetwork(6, 10, 1)
"""The paper's table A1: energy, lap time and temperature rise."""


def fit_shallow(
    table: LapTable, steps: int, seed: int, report: Report = unreported
) -> TorchSurrogate:
    torch.manual_seed(seed)
    rows, networks = FitRows.of(table), [sigmoid_network(*part).double() for part in _SHALLOW]
    scale, shift = rows.spread[6:].nan_to_num(posinf=0), rows.centre[6:]

    def error(output: int, row: Tensor) -> Tensor:
        wanted = ((row - rows.centre) / rows.spread)[6 + output]
        return networks[output](rows.scaled(row, _SHALLOW[output]))[0] - wanted  # type: ignore[no-any-return]

    for output, fitted in enumerate((rows.solves, rows.solves, rows.laps)):
        module = RowError(partial(error, output), networks[output])
        part = part_of(report, output / 3, (output + 1) / 3)
        least_squares(module, fitted, 4 * steps, Lap._fields[output], part)
    return side_by_side(networks, rows, scale.diag(), shift)


FITS: dict[str, SurrogateFit] = {"ours": fit_ours, "paper": fit_shallow}
"""By the name that `--networks` takes."""

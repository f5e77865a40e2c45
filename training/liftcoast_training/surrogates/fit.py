"""Fits the surrogate to a lap table, and measures its error on the held-out rows."""

from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from liftcoast.bundle.manifest import Accuracy
from liftcoast_training.lapsim.table import LapTable
from liftcoast_training.progress import Report, part_of, unreported
from liftcoast_training.surrogates.least_squares import RowError, least_squares
from liftcoast_training.surrogates.network import (
    TorchSurrogate,
    q_cost_s,
    tanh_network,
    unused_energy_kwh,
)
from liftcoast_training.surrogates.subnetworks import FitRows, Subnetwork, side_by_side


class SurrogateFit(Protocol):
    def __call__(
        self, table: LapTable, steps: int, seed: int, report: Report = unreported
    ) -> TorchSurrogate: ...


_COOLING_SCALE = 0.01
_FLAT_OUT_UNUSED_KWH = 0.001
_EDGE_OFFSETS_KWH = (-0.015, -0.004, 0.004, 0.015)


_ENERGY, _PACE, _Q_COST, _HEAT = (
    Subnetwork(3, 8, 1),
    Subnetwork(2, 10, 1),
    Subnetwork(3, 10, 1),
    Subnetwork(4, 20, 3),
)


def _with_flat_out_edge(solves: Tensor) -> Tensor:
    """Adds targets on both sides of each flat-out lap's energy, for the energy network alone.

    Below that energy a lap uses its whole target, and above it no more. The corner is sharp, and
    the solved targets lie too far apart to place it.
    """
    flat_out = solves[solves[:, 0] - solves[:, 6] > _FLAT_OUT_UNUSED_KWH]
    added = flat_out.repeat(len(_EDGE_OFFSETS_KWH), 1)
    added[:, 0] = added[:, 6] + torch.tensor(_EDGE_OFFSETS_KWH).repeat_interleave(len(flat_out))
    added[:, 6] = added[:, 6].minimum(added[:, 0])
    return torch.cat([solves, added])


def fit_ours(table: LapTable, steps: int, seed: int, report: Report = unreported) -> TorchSurrogate:
    torch.manual_seed(seed)
    rows = FitRows.of(table)
    centre, spread, scaled = rows.centre, rows.spread, rows.scaled
    networks: list[Any] = [tanh_network(*p).double() for p in (_ENERGY, _PACE, _Q_COST, _HEAT)]
    energy, pace, q_cost, heat = networks

    # Outputs are fitted near unit size; `mixing` and `shift` restore their units.
    mixing = torch.diag(torch.tensor([5, 1, 1, 1, _COOLING_SCALE, _COOLING_SCALE])).double()
    mixing[1, 1] = spread[7].nan_to_num(posinf=1)
    mixing[3, 4:] = -_COOLING_SCALE * centre[4:6]
    shift = torch.tensor([-5, centre[7], 0, centre[8], 0, 0])

    def energy_error(row: Tensor) -> Tensor:
        raw = mixing[0, 0] * energy(scaled(row, _ENERGY))[0] + shift[0]
        return 10 * (row[0] - unused_energy_kwh(raw) - row[6])

    def time_error(row: Tensor) -> Tensor:
        pace_s = mixing[1, 1] * pace(scaled(row, _PACE))[0] + shift[1]
        return pace_s + q_cost_s(q_cost(scaled(row, _Q_COST))[0], row[2]) - row[7]  # type: ignore[no-any-return]

    def heat_error(row: Tensor) -> Tensor:
        raw = mixing[3:, 3:] @ heat(scaled(row, _HEAT)) + shift[3:]
        return raw[0] + raw[1:] @ row[4:6] - row[8]  # type: ignore[no-any-return]

    # A team's lap may leave some of its target for other reasons than being flat out.
    energy_rows = _with_flat_out_edge(rows.solves) if table.physics else rows.solves
    least_squares(
        RowError(energy_error, energy),
        energy_rows,
        2 * steps,
        "energy",
        part_of(report, 0, 0.1),
    )
    least_squares(
        RowError(time_error, pace, q_cost),
        rows.solves,
        2 * steps,
        "lap time",
        part_of(report, 0.1, 0.4),
    )
    least_squares(
        RowError(heat_error, heat), rows.laps, steps, "temperature", part_of(report, 0.4, 1)
    )
    return side_by_side(networks, rows, mixing, shift)


def accuracy(surrogate: TorchSurrogate, table: LapTable) -> Accuracy:
    inputs = torch.tensor(table.inputs[table.held_out], dtype=torch.float32)
    predicted = torch.stack(surrogate(inputs), dim=1).numpy()
    rms = np.sqrt(((predicted - table.outputs[table.held_out]) ** 2).mean(axis=0)).round(6).tolist()
    return Accuracy(
        energy_kwh=rms[0],
        lap_time_s=rms[1],
        temp_rise_c=rms[2],
        fitted_rows=int((~table.held_out).sum()),
        held_out_rows=len(inputs),
    )

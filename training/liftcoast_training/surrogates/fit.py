"""Fitting a surrogate to a lap table: ours, or the shallow one of the paper's appendix A."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from liftcoast.bundle.lap_model import Lap
from liftcoast.bundle.manifest import Accuracy
from liftcoast_training.surrogates.least_squares import RowError, least_squares
from liftcoast_training.surrogates.network import (
    TorchSurrogate,
    q_cost_s,
    sigmoid_network,
    tanh_network,
    unused_energy_kwh,
)
from liftcoast_training.surrogates.table import LapTable

_COOLING_SCALE = 0.01


class _Part(NamedTuple):
    """One of the side-by-side networks. It sees the first `inputs` columns of a row."""

    inputs: int
    width: int
    outputs: int


_ENERGY, _PACE, _Q_COST, _HEAT = _Part(3, 8, 1), _Part(2, 10, 1), _Part(3, 10, 1), _Part(4, 20, 3)


_SHALLOW = _Part(3, 6, 1), _Part(3, 6, 1), _Part(6, 10, 1)
"""The paper's table A1: energy, lap time and temperature rise."""


class _Rows(NamedTuple):
    """A row is a lap's six inputs and then its three outputs."""

    laps: Tensor
    solves: Tensor
    """One lap of each solve, which is all that energy and time need."""
    centre: Tensor
    spread: Tensor

    @classmethod
    def of(cls, table: LapTable) -> "_Rows":
        rows = np.hstack([table.inputs, table.outputs])[~table.held_out]
        centre, spread = (torch.tensor(a) for a in (rows.mean(axis=0), rows.std(axis=0)))
        spread = spread.where(spread > 1e-9, torch.inf)  # a column that never varies is ignored
        _, one_a_solve = np.unique(rows[:, [0, 1, 2, 6, 7]], axis=0, return_index=True)
        return cls(torch.tensor(rows), torch.tensor(rows[one_a_solve]), centre, spread)

    def scaled(self, row: Tensor, part: _Part) -> Tensor:
        return ((row - self.centre) / self.spread)[: part.inputs]


def fit_ours(table: LapTable, steps: int, seed: int) -> TorchSurrogate:
    torch.manual_seed(seed)
    rows = _Rows.of(table)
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

    least_squares(RowError(energy_error, energy), rows.solves, steps, "energy")
    least_squares(RowError(time_error, pace, q_cost), rows.solves, 2 * steps, "lap time")
    least_squares(RowError(heat_error, heat), rows.laps, steps, "temperature")
    return _side_by_side(networks, rows, mixing, shift)


def fit_shallow(table: LapTable, steps: int, seed: int) -> TorchSurrogate:
    torch.manual_seed(seed)
    rows, networks = _Rows.of(table), [sigmoid_network(*part).double() for part in _SHALLOW]
    scale, shift = rows.spread[6:].nan_to_num(posinf=0), rows.centre[6:]

    def error(output: int, row: Tensor) -> Tensor:
        wanted = ((row - rows.centre) / rows.spread)[6 + output]
        return networks[output](rows.scaled(row, _SHALLOW[output]))[0] - wanted  # type: ignore[no-any-return]

    for output, fitted in enumerate((rows.solves, rows.solves, rows.laps)):
        module = RowError(partial(error, output), networks[output])
        least_squares(module, fitted, 4 * steps, Lap._fields[output])
    return _side_by_side(networks, rows, scale.diag(), shift)


FITS: dict[str, Callable[[LapTable, int, int], TorchSurrogate]] = {
    "ours": fit_ours,
    "paper": fit_shallow,
}


def _side_by_side(
    networks: list[Any], rows: _Rows, mixing: Tensor, shift: Tensor
) -> TorchSurrogate:
    """One block-diagonal network, with the scaling of inputs and outputs folded into it."""
    inputs, last = max(network[0].in_features for network in networks), len(networks[0]) - 1
    weights: dict[str, Tensor] = {}
    for index in range(0, last + 1, 2):
        layers = [network[index] for network in networks]
        bias = torch.cat([layer.bias for layer in layers])
        if index == 0:
            padded = [pad(layer.weight, (0, inputs - layer.in_features)) for layer in layers]
            weight = torch.cat(padded) / rows.spread[:inputs]
            bias = bias - weight @ rows.centre[:inputs]
        else:
            weight = torch.block_diag(*(layer.weight for layer in layers))
        if index == last:
            weight, bias = mixing @ weight, mixing @ bias + shift
        weights |= {f"{index}.weight": weight, f"{index}.bias": bias}
    return TorchSurrogate(weights)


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

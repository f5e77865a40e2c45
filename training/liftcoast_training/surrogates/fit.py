"""Fitting the surrogate to a lap table, by Levenberg-Marquardt.

With a few hundred weights and smooth data, second-order steps reach errors many times smaller
than L-BFGS or Adam do in the same seconds.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap
from tqdm import trange

from liftcoast.strategy.manifest import Accuracy
from liftcoast_training.surrogates.network import (
    NETWORK_INPUTS,
    TorchSurrogate,
    q_cost_s,
    tanh_network,
    unused_energy_kwh,
)
from liftcoast_training.surrogates.table import LapTable

_BATCH_ROWS = 3000
_WEIGHT_DECAY = 1e-9
_COOLING_SCALE = 0.01


class _Part(NamedTuple):
    """One of the side-by-side networks. It sees the first `inputs` columns of a row."""

    inputs: int
    width: int
    outputs: int


_ENERGY, _PACE, _Q_COST, _HEAT = _Part(3, 8, 1), _Part(2, 10, 1), _Part(3, 10, 1), _Part(4, 20, 3)


def fit_surrogate(table: LapTable, steps: int, seed: int) -> tuple[TorchSurrogate, Accuracy]:
    torch.manual_seed(seed)
    rows = np.hstack([table.inputs, table.outputs])[~table.held_out]
    centre, spread = (torch.tensor(a) for a in (rows.mean(axis=0), rows.std(axis=0)))
    spread = spread.where(spread > 1e-9, torch.inf)  # a column that never varies is ignored
    _, one_a_solve = np.unique(rows[:, [0, 1, 2, 6, 7]], axis=0, return_index=True)
    all_rows = torch.tensor(rows)
    solves = all_rows[one_a_solve]
    networks: list[Any] = [tanh_network(*p).double() for p in (_ENERGY, _PACE, _Q_COST, _HEAT)]
    energy, pace, q_cost, heat = networks

    def scaled(row: Tensor, part: _Part) -> Tensor:
        return ((row - centre) / spread)[: part.inputs]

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

    _least_squares(_Error(energy_error, energy), solves, steps, "energy")
    _least_squares(_Error(time_error, pace, q_cost), solves, 2 * steps, "lap time")
    _least_squares(_Error(heat_error, heat), all_rows, steps, "temperature")

    first = (
        torch.cat(
            [
                nn.functional.pad(n[0].weight, (0, NETWORK_INPUTS - n[0].in_features))
                for n in networks
            ]
        )
        / spread[:NETWORK_INPUTS]
    )
    biases = [torch.cat([network[layer].bias for network in networks]) for layer in (0, 2, 4)]
    middle, last = (torch.block_diag(*(n[layer].weight for n in networks)) for layer in (2, 4))
    surrogate = TorchSurrogate(
        {
            "0.weight": first,
            "0.bias": biases[0] - first @ centre[:NETWORK_INPUTS],
            "2.weight": middle,
            "2.bias": biases[1],
            "4.weight": mixing @ last,
            "4.bias": mixing @ biases[2] + shift,
        }
    )
    return surrogate, _accuracy(surrogate, table)


class _Error(nn.Module):
    """One row's error as a module, so that torch.func can swap in trial weights."""

    def __init__(self, error: Callable[[Tensor], Tensor], *networks: nn.Module) -> None:
        super().__init__()
        self.error, self.networks = error, nn.ModuleList(networks)

    def forward(self, row: Tensor) -> Tensor:
        return self.error(row)


def _least_squares(module: _Error, rows: Tensor, steps: int, label: str) -> None:
    shapes = {name: weight.shape for name, weight in module.named_parameters()}
    sizes = [shape.numel() for shape in shapes.values()]

    def unpacked(flat: Tensor) -> dict[str, Tensor]:
        pieces = zip(shapes.items(), flat.split(sizes), strict=True)
        return {name: piece.view(shape) for (name, shape), piece in pieces}

    def error(weights: dict[str, Tensor], row: Tensor) -> Tensor:
        return functional_call(module, weights, (row,))  # type: ignore[no-any-return]

    errors, gradients = vmap(error, (None, 0)), vmap(grad(error), (None, 0))
    flat = nn.utils.parameters_to_vector(module.parameters()).detach()
    identity, damping = torch.eye(len(flat), dtype=flat.dtype), 1e-2
    for _ in trange(steps, desc=f"{label} surrogate", leave=False, disable=None):
        batch = rows[torch.randperm(len(rows))[:_BATCH_ROWS]]
        residual = errors(unpacked(flat), batch)
        jacobian = torch.cat([g.flatten(1) for g in gradients(unpacked(flat), batch).values()], 1)
        curvature = jacobian.T @ jacobian / len(batch) + _WEIGHT_DECAY * identity
        slope = jacobian.T @ residual / len(batch) + _WEIGHT_DECAY * flat
        loss = residual.square().mean() + _WEIGHT_DECAY * flat.square().sum()
        while damping < 1e6:
            trial = flat - torch.linalg.solve(curvature + damping * identity, slope)
            trial_loss = errors(unpacked(trial), batch).square().mean()
            if trial_loss + _WEIGHT_DECAY * trial.square().sum() < loss:
                flat, damping = trial, max(damping / 2, 1e-10)
                break
            damping *= 3
    nn.utils.vector_to_parameters(flat, module.parameters())


def _accuracy(surrogate: TorchSurrogate, table: LapTable) -> Accuracy:
    inputs = torch.tensor(table.inputs[table.held_out], dtype=torch.float32)
    predicted = torch.stack(surrogate(*inputs.T), dim=1).numpy()
    rms = np.sqrt(((predicted - table.outputs[table.held_out]) ** 2).mean(axis=0)).round(6).tolist()
    return Accuracy(
        energy_kwh=rms[0],
        lap_time_s=rms[1],
        temp_rise_c=rms[2],
        fitted_rows=int((~table.held_out).sum()),
        held_out_rows=len(inputs),
    )

"""The small networks that make up a surrogate: the rows they are fitted to, and how they join."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from liftcoast_training.lapsim.table import LapTable
from liftcoast_training.surrogates.network import (
    TorchSurrogate,
)


class Subnetwork(NamedTuple):
    """One of the side-by-side networks. It sees the first `inputs` columns of a row."""

    inputs: int
    width: int
    outputs: int


class FitRows(NamedTuple):
    """The laps to fit, each a row of six inputs and three outputs, with their scaling."""

    laps: Tensor
    solves: Tensor
    """One lap of each solve, which is all that energy and time need."""
    centre: Tensor
    spread: Tensor

    @classmethod
    def of(cls, table: LapTable) -> "FitRows":
        rows = np.hstack([table.inputs, table.outputs])[~table.held_out]
        centre, spread = (torch.tensor(a) for a in (rows.mean(axis=0), rows.std(axis=0)))
        spread = spread.where(spread > 1e-9, torch.inf)  # a column that never varies is ignored
        _, one_a_solve = np.unique(rows[:, [0, 1, 2, 6, 7]], axis=0, return_index=True)
        return cls(torch.tensor(rows), torch.tensor(rows[one_a_solve]), centre, spread)

    def scaled(self, row: Tensor, part: Subnetwork) -> Tensor:
        return ((row - self.centre) / self.spread)[: part.inputs]


def side_by_side(
    networks: list[Any], rows: FitRows, mixing: Tensor, shift: Tensor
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

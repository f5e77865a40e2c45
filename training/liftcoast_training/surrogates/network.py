"""The lap surrogate in torch.

Four small tanh networks lie side by side in one block-diagonal network, so a lap costs three
matrix products. Their six raw outputs pass through `shape_lap`, which builds in what physics
guarantees: a lap never uses more than its target, Q mode never makes it quicker, and the
temperature rise is linear in the battery's and the ambient temperature.

The paper's shallow networks lie side by side in the same way, and give the lap directly.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn.functional import softplus

from liftcoast.bundle.lap_model import Lap
from liftcoast.bundle.networks import SURROGATE_INPUT
from liftcoast_training.onnx_export import export_onnx

_RAW_OUTPUTS = 6
SOFTPLUS_SCALE = 0.02


def unused_energy_kwh(raw: Tensor) -> Tensor:
    return SOFTPLUS_SCALE * softplus(raw)


def q_cost_s(raw: Tensor, q_mode: Tensor) -> Tensor:
    # Q mode 0 is the unconstrained optimum, so the cost starts flat.
    return SOFTPLUS_SCALE * softplus(raw) * (q_mode * q_mode)


def shape_lap(
    raw: Tensor, epl_kwh: Tensor, q_mode: Tensor, battery_c: Tensor, ambient_c: Tensor
) -> Lap:
    unused, pace_s, q_cost, heat_c, per_battery_c, per_ambient_c = raw.unbind(-1)
    return Lap(
        epl_kwh - unused_energy_kwh(unused),
        pace_s + q_cost_s(q_cost, q_mode),
        heat_c + per_battery_c * battery_c + per_ambient_c * ambient_c,
    )


def tanh_network(inputs: int, width: int, outputs: int) -> nn.Sequential:
    hidden = [nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh()]
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


def sigmoid_network(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.Sigmoid(), nn.Linear(width, outputs))


def onnx_weights(graph: bytes) -> dict[str, NDArray[np.float32]]:
    return {
        tensor.name.removeprefix("layers."): numpy_helper.to_array(tensor)
        for tensor in onnx.load_from_string(graph).graph.initializer
        if tensor.name.startswith("layers.")
    }


def is_shallow(weights: Mapping[str, Any]) -> bool:
    return "4.weight" not in weights


class TorchSurrogate(nn.Module):
    """A lap model that gradients flow through. Its own weights are frozen."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self._shallow, (width, self._inputs) = is_shallow(weights), weights["0.weight"].shape
        if self._shallow:
            self.layers = sigmoid_network(self._inputs, width, len(Lap._fields))
        else:
            self.layers = tanh_network(self._inputs, width, _RAW_OUTPUTS)
        self.layers.load_state_dict(weights)
        self.requires_grad_(False)

    def lap(self, *columns: Tensor) -> Lap:
        raw = self.layers(torch.stack(columns[: self._inputs], dim=-1))
        if self._shallow:
            return Lap(*raw.unbind(-1))
        epl_kwh, _, q_mode, _, battery_c, ambient_c = columns
        return shape_lap(raw, epl_kwh, q_mode, battery_c, ambient_c)

    def forward(self, laps: Tensor) -> tuple[Tensor, ...]:
        """As `surrogate.onnx` is called."""
        return tuple(self.lap(*laps.unbind(-1)))

    def to_onnx(self) -> bytes:
        return export_onnx(self, SURROGATE_INPUT, Lap._fields)

    @classmethod
    def from_onnx(cls, graph: bytes) -> "TorchSurrogate":
        return cls({name: torch.tensor(array) for name, array in onnx_weights(graph).items()})

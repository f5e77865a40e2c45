"""The lap surrogate in torch.

Four small tanh networks lie side by side in one block-diagonal network, so a lap costs three
matrix products. Their six raw outputs pass through `shape_lap`, which builds in what physics
guarantees: a lap never uses more than its target, Q mode never makes it quicker, and the
temperature rise is linear in the battery's and the ambient temperature.
"""

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn.functional import softplus

from liftcoast.race.transition import Lap
from liftcoast.strategy.networks import SURROGATE_INPUT
from liftcoast_training.onnx_export import export_onnx

NETWORK_INPUTS = 4
RAW_OUTPUTS = 6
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


class TorchSurrogate(nn.Module):
    """A lap model that gradients flow through. Its own weights are frozen."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.layers = tanh_network(NETWORK_INPUTS, len(weights["0.bias"]), RAW_OUTPUTS)
        self.layers.load_state_dict(weights)
        self.requires_grad_(False)

    def forward(
        self,
        epl_kwh: Tensor,
        power_mode: Tensor,
        q_mode: Tensor,
        energy_kwh: Tensor,
        battery_c: Tensor,
        ambient_c: Tensor,
    ) -> Lap:
        raw = self.layers(torch.stack([epl_kwh, power_mode, q_mode, energy_kwh], dim=-1))
        return shape_lap(raw, epl_kwh, q_mode, battery_c, ambient_c)

    def to_onnx(self) -> bytes:
        return export_onnx(_Graph(self.layers), SURROGATE_INPUT, Lap._fields)

    @classmethod
    def from_onnx(cls, graph: bytes) -> "TorchSurrogate":
        return cls(
            {
                tensor.name.removeprefix("layers."): torch.tensor(numpy_helper.to_array(tensor))
                for tensor in onnx.load_from_string(graph).graph.initializer
                if tensor.name.startswith("layers.")
            }
        )


class _Graph(nn.Module):
    def __init__(self, layers: nn.Sequential) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, lap: Tensor) -> tuple[Tensor, ...]:
        raw = self.layers(lap[:, :NETWORK_INPUTS])
        return tuple(shape_lap(raw, lap[:, 0], lap[:, 2], lap[:, 4], lap[:, 5]))

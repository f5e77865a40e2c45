"""A bundle's surrogate as a casadi expression, so that IPOPT has exact derivatives of it."""

from collections.abc import Callable
from typing import Any

import casadi as ca
import onnx
from onnx import numpy_helper

LapFunction = Callable[[Any], Any]
"""From a casadi matrix of six rows, a lap a column, to its energy, time and temperature rise."""

_SOFTPLUS_SCALE = 0.02


def surrogate_function(graph: bytes) -> LapFunction:
    weights = {
        tensor.name: ca.sparsify(ca.DM(numpy_helper.to_array(tensor).astype(float)))
        for tensor in onnx.load_from_string(graph).graph.initializer
        if tensor.name.startswith("layers.")
    }

    def layer(index: int, x: Any) -> Any:
        bias = ca.repmat(weights[f"layers.{index}.bias"], 1, x.shape[1])
        return weights[f"layers.{index}.weight"] @ x + bias

    def softplus(x: Any) -> Any:
        return _SOFTPLUS_SCALE * ca.log1p(ca.exp(x))

    def laps(x: Any) -> Any:
        raw = layer(4, ca.tanh(layer(2, ca.tanh(layer(0, x[:4, :])))))
        return ca.vertcat(
            x[0, :] - softplus(raw[0, :]),
            raw[1, :] + softplus(raw[2, :]) * x[2, :] ** 2,
            raw[3, :] + raw[4, :] * x[4, :] + raw[5, :] * x[5, :],
        )

    return laps

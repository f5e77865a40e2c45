"""A bundle's surrogate as a casadi expression, so that IPOPT has exact derivatives of it."""

from collections.abc import Callable
from typing import Any

import casadi as ca

from liftcoast_training.surrogates.network import SOFTPLUS_SCALE, is_shallow, onnx_weights

LapFunction = Callable[[Any], Any]
"""From a casadi matrix of six rows, a lap a column, to its energy, time and temperature rise."""


def surrogate_function(graph: bytes) -> LapFunction:
    weights = {name: ca.sparsify(ca.DM(w.astype(float))) for name, w in onnx_weights(graph).items()}

    def layer(index: int, x: Any) -> Any:
        bias = ca.repmat(weights[f"{index}.bias"], 1, x.shape[1])
        return weights[f"{index}.weight"] @ x + bias

    def softplus(x: Any) -> Any:
        return SOFTPLUS_SCALE * ca.log1p(ca.exp(x))

    def laps(x: Any) -> Any:
        raw = layer(4, ca.tanh(layer(2, ca.tanh(layer(0, x[:4, :])))))
        return ca.vertcat(
            x[0, :] - softplus(raw[0, :]),
            raw[1, :] + softplus(raw[2, :]) * x[2, :] ** 2,
            raw[3, :] + raw[4, :] * x[4, :] + raw[5, :] * x[5, :],
        )

    def shallow_laps(x: Any) -> Any:
        return layer(2, 1 / (1 + ca.exp(-layer(0, x))))

    return shallow_laps if is_shallow(weights) else laps

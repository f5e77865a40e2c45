"""Runs the bundle's ONNX networks, the surrogate and the actors, on numpy arrays."""

import os

# onnxruntime reads this on import, and race strategy is confidential.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from liftcoast.arrays import Array, Floats
from liftcoast.bundle.lap_model import Lap
from liftcoast.errors import InputError

onnxruntime.disable_telemetry_events()  # on Windows they go through the system, whatever is set

SURROGATE_INPUT = "lap"
ACTOR_INPUT = "state"
ACTOR_OUTPUTS = ("epl_kwh", "q_mode", "attack")
FIELD_ACTOR_INPUT = "sight"
FIELD_ACTOR_OUTPUTS = ("controls", "scores")
_BATCH_ROWS = 2048  # keeps the hidden layers inside the processor's cache


class Network:
    """A graph with one `[batch, width]` input, called with its columns in any broadcastable shape."""

    def __init__(
        self, graph: bytes, input_name: str, output_names: tuple[str, ...], width: int | None = 6
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            self._input, self._outputs = input_name, list(output_names)
            self.width: int = width or self._session.get_inputs()[0].shape[1]
            self._run(np.ones((1, self.width), np.float32))
        except Exception as error:  # onnxruntime's errors share no narrower base
            reason = str(error).splitlines()[0]
            raise InputError(
                f"not a network from {input_name} to {output_names}: {reason}"
            ) from error

    def _run(self, rows: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        return self._session.run(self._outputs, {self._input: rows})  # type: ignore[no-any-return]

    def of_rows(self, rows: NDArray[np.float32]) -> tuple[Array, ...]:
        """Each output for a table of inputs."""
        batches = np.array_split(rows, max(-(-len(rows) // _BATCH_ROWS), 1))
        return tuple(map(np.concatenate, zip(*map(self._run, batches), strict=True)))

    def __call__(self, *columns: Array) -> Floats:
        shape = np.broadcast(*columns).shape
        table = np.empty((*shape, len(columns)), np.float32)
        for index, column in enumerate(columns):
            table[..., index] = column
        rows = table.reshape(-1, len(columns))
        if len(rows) <= _BATCH_ROWS:
            return np.array(self._run(rows), float).reshape(-1, *shape)
        batches = np.array_split(rows, -(-len(rows) // _BATCH_ROWS))
        return np.hstack([self._run(batch) for batch in batches], dtype=float).reshape(-1, *shape)


class Surrogate:
    """`surrogate.onnx` as a lap model."""

    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph, SURROGATE_INPUT, Lap._fields)

    def __call__(self, *columns: Array) -> Lap:
        return Lap(*self._network(*columns))


def actor_network(graph: bytes) -> Network:
    """`actor.onnx`: the first six fields of a race state in; EPL, Q mode and attack out."""
    return Network(graph, ACTOR_INPUT, ACTOR_OUTPUTS)


def field_actor_network(graph: bytes) -> Network:
    """`field_actor.onnx`: what a car sees in; its controls and a score for each choice out."""
    return Network(graph, FIELD_ACTOR_INPUT, FIELD_ACTOR_OUTPUTS, width=None)

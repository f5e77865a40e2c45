"""The lap that the true car drives: the bundle's network, extended below its range."""

import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime is imported

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray

from liftcoast_training.benchmarks.gauntlet.rules import read_event

Floats = NDArray[np.float64]

POWER_MODES = np.array([1.0, 2.0, 3.0])
"""Race power, an activation from the zone on, and attack power all the way round."""
SLOWEST_SHARE = 0.25
"""No driver goes below this share of the network's lowest target."""
_DRAG_EXPONENTS = np.array([1.0, -0.5, 2.5])
"""How a lap's energy, time and heat go with its target, were drag the only loss."""


class Car:
    """The modelled car. A race's `Troubles` say how the true one differs from it."""

    def __init__(self, bundle_folder: Path) -> None:
        self.event = read_event(bundle_folder)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            (bundle_folder / "surrogate.onnx").read_bytes(), options, ["CPUExecutionProvider"]
        )
        rules, ranges = self.event.rules, self.event.ranges
        boost_kwh = rules.pit_boost.options[0].kwh if rules.pit_boost else 0.0
        even_kwh = (rules.energy_kwh + boost_kwh - rules.start.extra_kwh) / rules.laps
        half_kwh, battery_c = rules.energy_kwh / 2, float(np.mean(ranges.battery_c))

        _, time_s, rise_c = self._network(even_kwh, 1, 0, half_kwh, battery_c, ranges.ambient_c)
        self.even_lap_s = float(time_s.mean())
        self.cooling_per_s = float(np.diff(rise_c)[0] / np.ptp(ranges.ambient_c) / self.even_lap_s)
        """The share of its excess over ambient that the battery sheds in a second."""

        edge_kwh = ranges.epl_kwh[0] * np.array([1.0, 1.02])
        edge = self.lap(edge_kwh, 1, 0, half_kwh, battery_c, self.event.grid.ambient_c)
        self._edge_exponents = np.log(edge[:, 1] / edge[:, 0]) / np.log(1.02)
        self._edge_exponents[0] = 1.0

    def lap(
        self,
        epl_kwh: ArrayLike,
        power_mode: ArrayLike,
        q_mode: ArrayLike,
        energy_kwh: ArrayLike,
        battery_c: float,
        ambient_c: float,
    ) -> Floats:
        """Energy used, lap time, and heating before any cooling, stacked on a first axis."""
        low_kwh, high_kwh = self.event.ranges.epl_kwh
        modelled_kwh = np.minimum(np.maximum(epl_kwh, low_kwh), high_kwh)
        lap = self._network(modelled_kwh, power_mode, q_mode, energy_kwh, battery_c, ambient_c)
        lap[2] += self.cooling_per_s * lap[1] * (battery_c - ambient_c)
        share = np.maximum(np.asarray(epl_kwh) / low_kwh, SLOWEST_SHARE)
        if share.min() < 1:
            # Each figure leaves the range at the network's slope, and tends to that of pure drag.
            share = np.minimum(share, 1.0)
            for row, (edge, drag) in enumerate(
                zip(self._edge_exponents, _DRAG_EXPONENTS, strict=True)
            ):
                lap[row] *= share**drag * np.exp((drag - edge) * (1 - share))
        return lap

    def _network(self, *columns: ArrayLike) -> Floats:
        shape = np.broadcast(*columns).shape
        rows = np.empty((*shape, len(columns)), np.float32)
        for index, column in enumerate(columns):
            rows[..., index] = column
        outputs = self._session.run(
            ["energy_kwh", "lap_time_s", "temp_rise_c"], {"lap": rows.reshape(-1, len(columns))}
        )
        return np.array(outputs, float).reshape(3, *shape)

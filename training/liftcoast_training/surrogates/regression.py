"""A smooth fit to a team's laps in one power mode, of an order that follows the data."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from liftcoast.arrays import Floats


def regression(inputs: Floats, outputs: Floats) -> Callable[[Floats], Floats]:
    """Energy, time and temperature rise for one power mode, at the order that predicts best."""
    low, high = inputs.min(axis=0), inputs.max(axis=0)
    distinct = [len(np.unique(column.round(3))) for column in inputs.T]

    def terms(rows: Floats, order: int, thermal: bool) -> Floats:
        bounded = np.column_stack([rows[:, :4].clip(low[:4], high[:4]), rows[:, 4:]])
        scaled = 2 * (bounded - low) / np.maximum(high - low, 1e-9) - 1
        # Pace goes as 1 / EPL.
        scaled[:, 0] = np.interp(-1 / bounded[:, 0], [-1 / low[0], -1 / high[0]], [-1, 1])
        degrees = [
            min(order, distinct[0] - 1),
            0,
            min(3, distinct[2] - 1),
            min(5, distinct[3] - 1) * thermal,
        ]
        epl, _, q, charge = (chebvander(scaled[:, i], degree) for i, degree in enumerate(degrees))
        crossed = [
            epl[:, 1:3] * other[:, [i]]
            for other in (q, charge)
            for i in range(1, min(3, other.shape[1]))
        ]
        linear = [scaled[:, [i]] for i in (4, 5) if thermal and distinct[i] > 1]
        return np.hstack(
            [
                epl,
                q[:, 1:],
                charge[:, 1:],
                q[:, 1:2].sum(axis=1, keepdims=True) * charge[:, 1:3],
                *crossed,
                *linear,
            ]
        )

    def best(values: Floats, thermal: bool) -> Callable[[Floats], Floats]:
        fits = []
        for order in range(2, 7):
            design = terms(inputs, order, thermal)
            weights, _, rank, _ = np.linalg.lstsq(design, values, rcond=1e-8)
            spare = max(float(len(values) - rank), 1e-9)
            fits.append(
                ((np.sum((design @ weights - values) ** 2) + 1e-9) / spare**2, order, weights)
            )
        _, order, weights = min(fits, key=lambda fit: fit[:2])  # generalised cross-validation
        return lambda rows: terms(rows, order, thermal) @ weights

    time_s, rise_c = best(outputs[:, 1], False), best(outputs[:, 2], True)
    return lambda rows: np.column_stack([rows[:, 0].clip(max=high[0]), time_s(rows), rise_c(rows)])

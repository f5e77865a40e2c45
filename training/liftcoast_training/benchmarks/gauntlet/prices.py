"""The quickest targets within an energy and a heat budget, found by putting a price on each."""

from typing import NamedTuple

import numpy as np

from liftcoast_training.benchmarks.gauntlet.car import Floats

_SOFTNESS_S = 0.008
"""Targets this near the best are blended, which smooths over the grid."""
_MOST_STEPS = 30
_MOST_PRICE = 3000.0


class LapChoices(NamedTuple):
    """What each choice on each lap adds to the totals at the flag, as `[lap, Q, EPL]`."""

    time_s: Floats
    used_kwh: Floats
    heat_c: Floats


class Priced(NamedTuple):
    prices: Floats
    """Seconds a kWh, and seconds a degree."""
    dual_s: float
    """A bound on the time from below, which the right prices make greatest."""
    excess: Floats
    """Energy and heat over their budgets."""
    response: Floats
    """How quickly the excess falls as the prices rise."""
    weights: Floats
    """The blend of targets, as `[lap, EPL]`."""
    q_index: Floats


def best_prices(laps: LapChoices, budgets: Floats, prices: Floats) -> Priced:
    """Newton's method on the dual, with prices that stay above zero."""
    tolerance = 0.001 * len(laps.time_s)
    now, reach = _priced(laps, budgets, prices), 1.0
    for _ in range(_MOST_STEPS):
        free = np.where(now.excess > 0, now.prices < _MOST_PRICE, now.prices > 0)
        if (abs(now.excess[free]) < tolerance).all():
            break
        step = np.linalg.solve(
            now.response * np.outer(free, free) + 1e-7 * np.eye(2), now.excess * free
        )
        step *= reach / max((abs(step) / (now.prices + 1)).max(), 1.0)
        tried = _priced(laps, budgets, np.clip(now.prices + step, 0, _MOST_PRICE))
        if tried.dual_s > now.dual_s:
            now, reach = tried, min(2 * reach, 1.0)
        elif (reach := reach / 3) < 0.003:
            break
    return now


def _priced(laps: LapChoices, budgets: Floats, prices: Floats) -> Priced:
    cost_s = laps.time_s + prices[0] * laps.used_kwh + prices[1] * laps.heat_c
    count, q_modes, targets = cost_s.shape
    if q_modes == 1:
        q_index = np.zeros((count, targets), np.intp)
        cost_s, used_kwh, heat_c = cost_s[:, 0], laps.used_kwh[:, 0], laps.heat_c[:, 0]
    else:
        q_index = cost_s.argmin(axis=1)
        flat = (np.arange(count)[:, None] * q_modes + q_index) * targets + np.arange(targets)
        cost_s, used_kwh, heat_c = (t.take(flat) for t in (cost_s, laps.used_kwh, laps.heat_c))
    least_s = cost_s.min(axis=1, keepdims=True)
    weights = np.exp(np.maximum((least_s - cost_s) / _SOFTNESS_S, -50))
    totals = weights.sum(axis=1, keepdims=True)
    weights /= totals
    spent = np.array([used_kwh, heat_c])
    means = np.einsum("kle,le->kl", spent, weights)
    spread = (spent - means[..., None]).reshape(2, -1)
    return Priced(
        prices,
        float((least_s - _SOFTNESS_S * np.log(totals)).sum() - prices @ budgets),
        means.sum(axis=1) - budgets,
        (spread * weights.ravel()) @ spread.T / _SOFTNESS_S,
        weights,
        q_index.astype(float),
    )

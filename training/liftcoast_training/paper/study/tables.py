"""The study's tables, in Markdown."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from liftcoast.bundle.lap_model import ACTIVATION_MODE, RACE_MODE
from liftcoast_training.paper.study.findings import Findings, label
from liftcoast_training.paper.study.folder import CriticMap, RaceResult
from liftcoast_training.paper.study.programme import AMBIENTS_C, OPTIMUM
from liftcoast_training.rl.recipe import REWARDS

_LATE_LAPS = 7


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    top = ["| " + " | ".join(header) + " |", "|---" * len(header) + "|"]
    return "\n".join([f"## {title}", "", *top, *lines, "", ""]) if lines else ""


def _spread(values: Sequence[float], digits: int = 3) -> str:
    """The median, and the range if there are several."""
    if not values:
        return ""
    low, middle, high = (f"{value:.{digits}f}" for value in np.percentile(values, [0, 50, 100]))
    return f"{middle} ({low} to {high})" if len(values) > 1 else middle


def _losses(found: Findings) -> str:
    rows = []
    for method in found.methods:
        losses = [_spread([*map(found.loss_s, found.races(method, c))]) for c in AMBIENTS_C]
        training_s = max((result.training_s for result in found.of(method)), default=0)
        training = f"{training_s / 60:.2g} min" if training_s else "none"
        decision_ms = float(f"{1e3 * found.decision_s(method):.2g}")
        rows.append([label(method), *losses, f"{decision_ms:,g}", training])
    header = ["Method", *(f"Loss at {c:g} °C, s" for c in AMBIENTS_C), "A decision, ms", "Training"]
    return _table("Loss against the optimum: the seeds' median and range", header, rows)


def _finishes(found: Findings) -> str:
    def finish(race: RaceResult | None) -> str:
        return (
            f"{race.race_time_s:.2f} / {race.energy_left_kwh:z.3f} / {race.peak_c:.2f}"
            if race
            else ""
        )

    rows = ([label(m), *(finish(found.typical(m, c)) for c in AMBIENTS_C)] for m in found.methods)
    title = "Race time, s / energy left, kWh / peak temperature, °C: the middle seed"
    return _table(title, ["Method", *(f"{c:g} °C" for c in AMBIENTS_C)], rows)


def patterns(race: RaceResult) -> list[str]:
    """What the paper's figures 10 to 12 are said to show."""
    epl_kwh, q_mode, modes = map(np.array, (race.epl_kwh, race.q_mode, race.power_mode))
    plain, late = modes == RACE_MODE, np.arange(len(modes)) >= len(modes) - _LATE_LAPS

    def more_kwh(laps: np.ndarray, than: np.ndarray) -> str:
        return (
            f"{epl_kwh[laps].mean() - epl_kwh[than].mean():+z.3f}"
            if laps.any() and than.any()
            else ""
        )

    return [
        ", ".join(map(str, 1 + np.flatnonzero(modes == ACTIVATION_MODE))),
        more_kwh(~plain, plain),
        more_kwh(plain & late, plain & ~late),
        " ".join(f"{part.mean():.1f}" for part in np.array_split(q_mode, min(5, len(q_mode)))),
    ]


def _patterns(found: Findings) -> str:
    header = ["Ambient", "Method", "Attack laps", "EPL in attack, kWh more"]
    header += [f"EPL in the last {_LATE_LAPS} laps, kWh more", "Q mode by fifth of the race"]
    rows = (
        [f"{ambient_c:g} °C", label(method), *patterns(race)]
        for ambient_c in AMBIENTS_C
        for method in found.methods
        for race in found.races(method, ambient_c)
    )
    return _table("How each race was driven, best seed first", header, rows)


def _sweep(found: Findings) -> str:
    sweeps = {m: found.sweep(m) for m in found.methods}
    full = [m for m, races in sweeps.items() if len(races) == len(sweeps[OPTIMUM])]
    rows = (
        [
            f"{best.ambient_c:g} °C",
            f"{best.race_time_s:.2f}",
            *(f"{found.loss_s(r):.3f}" for r in races),
        ]
        for best, *races in zip(*(sweeps[method] for method in full), strict=True)
    )
    header = ["Ambient", "Optimum, s", *map(label, full[1:])]
    return _table("The ambient sweep: the middle seed's loss, s", header, rows)


def critic_errors(critic_map: CriticMap) -> tuple[float, float, float]:
    """In per cent of the best reward: the rms error, the error at the best action, and what
    following the critic would lose."""
    predicted, actual = np.ravel(critic_map.predicted), np.ravel(critic_map.actual)
    errors = 100 * (predicted - actual) / actual.max()
    lost = 100 * (1 - actual[predicted.argmax()] / actual.max())
    return float(np.sqrt(np.mean(errors**2))), errors[actual.argmax()], lost


def _critics(found: Findings) -> str:
    rows = []
    for method in ("smooth-long", *REWARDS):
        if errors := [critic_errors(r.critic_map) for r in found.of(method) if r.critic_map]:
            rows.append(
                [label(method), *(_spread(column, 2) for column in zip(*errors, strict=True))]
            )
    header = ["Critic", "Error, rms", "Error at the best action", "Lost by its own choice"]
    return _table("The critic on the last lap, in per cent of the best reward", header, rows)


def _trainings(found: Findings, title: str, methods: Iterable[str]) -> str:
    def row(method: str) -> list[str]:
        results = found.of(method)
        losses = zip(*(result.losses for result in results if result.losses), strict=True)
        last = results[0].history[-1]
        return [method, *map(_spread, losses), f"{last.updates:,}", f"{last.laps_driven:,}"]

    header = ["Run", "Grid, mean", "Grid, worst", "Mid-race, median", "Mid-race, 90th percentile"]
    return _table(
        f"{title}: loss against the planner, s", [*header, "Updates", "Laps"], map(row, methods)
    )


def _surrogates(found: Findings) -> str:
    rows = (
        [name, *(f"{error:.5f}" for error in (fit.energy_kwh, fit.lap_time_s, fit.temp_rise_c))]
        for result in found.of("surrogates")
        for name, fit in (result.accuracy or {}).items()
    )
    header = ["Networks", "Energy, kWh", "Lap time, s", "Temperature rise, °C"]
    return _table("The surrogates' rms error on held-out solves", header, rows)


def tables(found: Findings) -> Iterator[str]:
    yield from (table(found) for table in (_losses, _finishes, _patterns, _sweep, _critics))
    main = (method for part in ("ours", "long", "paper") for method in found.in_part(part))
    yield _trainings(found, "The main runs", main)
    yield _trainings(found, "Our recipe without one ingredient", found.in_part("ablations"))
    yield _trainings(found, "SMOOTH's workers, replay and batch", found.in_part("scaling"))
    yield _surrogates(found)

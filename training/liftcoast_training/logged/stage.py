"""From an event and its evidence to a report: fitting the car, or checking it as it stands."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from liftcoast.arrays import Floats
from liftcoast.bundle.manifest import LINE_FILE
from liftcoast.errors import InputError
from liftcoast.event.circuit import RacingLine
from liftcoast.event.event import Event, Source
from liftcoast.event.lap_fit import LAP_FIT_FORMAT, FittedFigure, LapFit
from liftcoast.files import replace_file
from liftcoast_training.event_edits import edit_event
from liftcoast_training.lapsim.optimal_lap import OptimalLap
from liftcoast_training.logged.car_fit import CarFit, Evidence, Values
from liftcoast_training.logged.figures import LAP_ENERGY, QUALIFYING_GRIP, TOW
from liftcoast_training.logged.likeness import Likeness
from liftcoast_training.logged.traces import Trace, mean_trace

_KPH = 3.6
_ROUNDS = 3
_CLEARLY_BETTER = 0.8
_PINNED_SHARE = 0.5
"""A figure is pinned down if the logs cut its error to less than this share of what it was."""
_SPEED_SCALE_TO_TELL = 0.005
_MOST_RMS_KPH, _MOST_TIME_SHARE = 20.0, 0.05


def lines_to_try(own: RacingLine, evidence: Evidence) -> list[RacingLine]:
    """The line that the logged positions give, if any, and then the event's own."""
    logs = [laps for laps in (*evidence.race, evidence.qualifying) if laps and laps.has_positions]
    return [logs[0].racing_line(own), own] if logs else [own]


def fit_laps(
    event: Event,
    lines: Sequence[RacingLine],
    evidence: Evidence,
    report: Callable[[str], None],
    quick: bool = False,
) -> tuple[LapFit, RacingLine]:
    """The fit, and its line: the first of `lines`, unless the last suits the speeds clearly better."""
    fits, rounds = [CarFit(event, line, evidence) for line in lines], 1 if quick else _ROUNDS
    fit, before = fits[0], fits[0].values
    for round_ in range(1, rounds + 1):
        for tried in fits if round_ == 1 else [fit]:
            tried.improve()
        if round_ == 1 and len(fits) > 1 and fits[-1].miss_m_s < _CLEARLY_BETTER * fit.miss_m_s:
            fit = fits[-1]
        report(f"Round {round_} of {rounds} is done.")
    result = _compared(fit, evidence, before, refuse=True)
    figures = tuple(
        FittedFigure(
            name=name,
            before=before[name],
            value=float(f"{value:.4g}"),
            error=float(f"{fit.errors[name]:.2g}"),
            pinned=fit.errors[name] < _PINNED_SHARE * fit.priors[name].spread,
        )
        for name, value in fit.values.items()
        if name != LAP_ENERGY
    )
    findings = list(result.findings)
    if len(fits) > 1:
        findings.append(
            "The racing line is taken from the logged positions."
            if fit is fits[0]
            else "The event keeps its racing line, which suits the speeds better than the logged one."
        )
    if LAP_ENERGY in fit.values:
        findings.append(
            f"The laps' energy is not logged, so it was fitted too, at {fit.values[LAP_ENERGY]:.2f} "
            "kWh. Give it if you know it: what a kWh buys depends on it."
        )
    if loose := [fit.priors[figure.name].words for figure in figures if not figure.pinned]:
        findings.append(
            f"The logs cannot pin down {_either(loose)}, so the value before the fit still counts."
        )
    if not (evidence.race or evidence.qualifying):
        findings.append("A pole time moves only the grip. Logged laps are needed for the rest.")
    return replace(result, figures=figures, findings=tuple(findings)), fit.line


def check_laps(event: Event, line: RacingLine, evidence: Evidence) -> LapFit:
    fit = CarFit(event, line, evidence)
    if LAP_ENERGY in fit.values:
        raise InputError("the laps' energy is not logged; give it with --lap-kwh")
    return _compared(fit, evidence, fit.values, refuse=False)


def write_fit(path: Path, fit: LapFit, evidence: Evidence, line: RacingLine | None) -> None:
    """Put the figures into the event file, and the logged racing line, if any, beside it."""
    values: dict[str, Any] = {figure.name: figure.value for figure in fit.figures}
    if TOW in values:
        values["rules.field.error.tow_share"] = next(f.error for f in fit.figures if f.name == TOW)
    fitted = Source(basis="fitted", note=f"to {evidence.summary}")
    loose = Source(basis="estimated", note=f"not pinned down by {evidence.summary}")
    if line:
        line_path = path.with_suffix(f".{LINE_FILE}")
        replace_file(line_path, msgspec.json.encode(line) + b"\n")
        values |= {f"circuit.{key}": None for key in ("start_m", "reverse", "length_m", "credit")}
        values["circuit.file"] = line_path.name
    edit_event(path, values, {f.name: fitted if f.pinned else loose for f in fit.figures})


def _compared(fit: CarFit, evidence: Evidence, before: Values, refuse: bool) -> LapFit:
    """The race laps are the ones to draw, or else the qualifying lap."""
    findings: list[str] = []
    line, logged_m_s, shown = fit.line, np.empty(0), []

    def compare(title: str, trace: Trace, lap: OptimalLap) -> None:
        kph = _KPH * lap.speed_m_s, _KPH * trace.speed_m_s
        likeness = Likeness.of(*kph, lap.lap_time_s, trace.lap_time_s)
        findings.append(f"Against {title}: {likeness.sentence}")
        if refuse and likeness.rms_kph > _MOST_RMS_KPH:
            raise InputError(f"no car drives like {title}. {likeness.sentence}")
        if abs(trace.speed_scale - 1) > _SPEED_SCALE_TO_TELL:
            findings.append(
                f"The logged speed was scaled by {100 * (trace.speed_scale - 1):+.1f} %, "
                "so that it covers the line in the time that the laps took."
            )

    if QUALIFYING_GRIP in fit.values:
        shown = [fit.qualifying_lap(values) for values in (fit.values, before)]
    if evidence.pole_s:
        share = shown[0].lap_time_s / evidence.pole_s - 1
        findings.append(
            f"The model qualifies in {shown[0].lap_time_s:.3f} s, {100 * share:+.1f} % from the pole."
        )
        if refuse and abs(share) > _MOST_TIME_SHARE:
            raise InputError(f"no grip gives a pole of {evidence.pole_s:g} s. {findings[-1]}")
    if evidence.qualifying:
        (trace,) = evidence.qualifying.traces(line, shown[0].speed_m_s)
        compare(evidence.qualifying.summary, trace, shown[0])
        logged_m_s = trace.speed_m_s
    if evidence.race:
        trace = mean_trace(fit.race_traces())
        shown = [fit.race_lap(values, trace) for values in (fit.values, before)]
        compare(" and ".join(run.summary for run in evidence.race), trace, shown[0])
        logged_m_s = trace.speed_m_s
    return LapFit(
        format=LAP_FIT_FORMAT,
        distance_m=_rounded(
            np.linspace(0, line.length_m, len(line.curvature_per_m), endpoint=False)
        ),
        logged_kph=_rounded(_KPH * logged_m_s),
        model_kph=_rounded(_KPH * shown[0].speed_m_s),
        before_kph=_rounded(_KPH * shown[1].speed_m_s),
        figures=(),
        findings=tuple(findings),
    )


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(values.round(2).tolist())


def _either(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))

"""The `field` and `forecast` commands: fit to real races, say how well it went, and write it down."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from liftcoast.bundle.bundle import Bundle
from liftcoast.estimation.field import read_field
from liftcoast.estimation.rejoin import after_attack
from liftcoast.event.event import Source, read_event
from liftcoast.event.rules import Rules
from liftcoast.facts.laps import Activation
from liftcoast.facts.standing import StandingFacts
from liftcoast.facts.timing import Crossing
from liftcoast.files import replace_file
from liftcoast_training.event_edits import edit_event
from liftcoast_training.field import forecast_scores as scores
from liftcoast_training.field.figure_fit import Fitted, real_measures, simulated_measures
from liftcoast_training.field.forecast_fit import fit_weights
from liftcoast_training.field.past_races import SeenAttack, TimedRace

_CHECK_RACES, _CHECK_SEED = 200, 1
_MEASURES = (
    "swaps a green lap",
    "spread of the field, s",
    "scatter of a car's laps, s",
    "share of close cars passed",
    "places lost to the detour",
)


def match_lines(bundle: Bundle, rules: Rules, races: Sequence[TimedRace]) -> Iterator[str]:
    """Real against simulated, on other random numbers than the fit's."""
    simulated = simulated_measures(bundle, rules, races, _CHECK_RACES, _CHECK_SEED)
    for name, real, ours in zip(
        _MEASURES, real_measures(races, rules.field), simulated, strict=True
    ):
        if real > 0:
            yield f"{name}: real {real:.2f}, simulated {ours:.2f} ({100 * (ours / real - 1):+.0f} %)"


def rejoin_lines(rules: Rules, race: TimedRace, attacks: Sequence[SeenAttack]) -> Iterator[str]:
    """The rejoin as predicted from the crossings of the lap before, against the place that was seen."""
    green = [attack for attack in attacks if attack.green]
    if not green:
        return
    for told, others in (("told who else attacks", attacks), ("from the gaps alone", ())):
        off = np.abs([_rejoin(rules, race, attack, others) - attack.after for attack in green])
        yield f"rejoin, {told}: exact for {(off == 0).sum()} of {len(off)}, at most {off.max()} out"


def _rejoin(rules: Rules, race: TimedRace, attack: SeenAttack, others: Sequence[SeenAttack]) -> int:
    chart = race.chart
    crossings = (
        Crossing(car=chart.cars[column], lap=int(lap), at_s=float(chart.at_s[lap, column]))
        for lap, column in np.argwhere(chart.at_s[: attack.lap] > 0)
    )
    also = (Activation(car=o.car, lap=o.lap, taken=True) for o in others if o.lap == attack.lap)
    rejoin = after_attack(read_field(StandingFacts([*crossings, *also]), rules), attack.car, rules)
    return rejoin.position if rejoin else 0


def write_figures(path: Path, fitted: Fitted, races: Sequence[TimedRace]) -> None:
    """Put the figures into an event file, keeping its comments, and mark those that were fitted."""
    figures = msgspec.to_builtins(fitted.figures)
    figures |= {f"error.{name}": error for name, error in figures.pop("error").items()}
    source = Source(
        basis="fitted", note=f"to the timing of {', '.join(race.name for race in races)}"
    )
    sources = {"rules.field": read_event(path).source_of("rules.field")}
    sources |= {f"rules.field.{name}": source for name in fitted.names}
    edit_event(path, {f"rules.field.{name}": value for name, value in figures.items()}, sources)


def write_weights(path: Path, races: Sequence[TimedRace]) -> None:
    replace_file(path, msgspec.json.format(msgspec.json.encode(fit_weights(races))) + b"\n")


def forecast_lines(
    groups: dict[str, list[TimedRace]], folds: int, plot: Path | None
) -> Iterator[str]:
    """The scores of each group of races, with every race held out of the fit that scores it."""
    at_tenths, at_random = scores.held_out([r for group in groups.values() for r in group], folds)
    for title, group in groups.items():
        own = [scored for scored in at_tenths if any(scored.cut.race is race for race in group)]
        yield scores.score_lines(title, own)
    yield scores.score_lines("all, cut at random moments", at_random)
    yield from scores.calibration_lines(at_tenths)
    if plot:
        scores.draw_calibration(plot, at_tenths)

"""What the engineer should ask the driver, because a penalty hangs on the answer."""

from typing import Literal, NamedTuple

from liftcoast.estimation.situation import Situation
from liftcoast.simulation.attack import attack_span

_SPARE_LAPS = 3
"""An assumed attack is asked about this long before it would be too late to take it again."""


class Question(NamedTuple):
    """Whether an attack or the stop was taken on a lap. A fact of that kind answers it."""

    about: Literal["attack", "boost"]
    lap: int


def open_questions(now: Situation, laps_left: int) -> tuple[Question, ...]:
    if laps_left <= 0:
        return ()
    attacks, rules = now.attacks, now.rules
    laps = list(attacks.interrupted_on) if attacks.left(rules) else []
    owed_at_worst = attacks.left(rules) + len(attacks.assumed_on)
    too_late = laps_left < attack_span(rules) and not rules.attack.may_overrun_flag
    if not too_late and laps_left <= owed_at_worst * attack_span(rules) + _SPARE_LAPS:
        laps += attacks.assumed_on
    questions = [Question("attack", lap) for lap in sorted(laps)]
    if now.stop.in_question and now.stop.lap is not None:
        questions.insert(0, Question("boost", now.stop.lap))
    return tuple(questions)

"""One car's situation after each lap, worked out again only from the first lap that changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from liftcoast.bundle.bundle import Bundle
from liftcoast.estimation.lap_count import without_lapsed_choice
from liftcoast.estimation.lap_report import LapReport
from liftcoast.estimation.lap_update import after_lap, on_the_grid
from liftcoast.estimation.situation import Situation
from liftcoast.facts.decisions import Call
from liftcoast.fault_log import report_fault
from liftcoast.pitwall.advice import advise


@dataclass
class _Lap:
    bundle: Bundle
    situation: Situation
    issued: Sequence[Call] = ()
    """The calls that were issued for this lap."""
    in_force: Call | None = None

    @cached_property
    def next_calls(self) -> Sequence[Call]:
        """What would have been called after this lap. It stands in where no call was issued."""
        try:
            call = advise(self.bundle, [self.situation], self.in_force).as_issued(read_out=False)
        except Exception as error:  # one lap without a call must not stop all that follow
            report_fault(error)
            return ()
        return (call,) if call else ()


class CarHistory:
    """A cache: the same reports and calls always give the same situations."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._laps: list[_Lap] = []

    def follow(
        self, reports: Sequence[LapReport], issued: Mapping[int, Sequence[Call]]
    ) -> tuple[list[Situation], Call | None]:
        """The situation on the grid and after each lap, and the call in force on the last."""
        laps, same = self._laps, 0
        for lap, report in zip(laps, reports, strict=False):
            if lap.situation.report != report or lap.issued != issued.get(report.lap, ()):
                break
            same += 1
        del laps[same:]
        if not laps:
            laps.append(_Lap(self._bundle, on_the_grid(self._bundle, reports[0])))
        for report in reports[len(laps) :]:
            told = issued.get(report.lap, ())
            calls = told or laps[-1].next_calls
            situation = after_lap(self._bundle, laps[-1].situation, calls, report)
            situation = without_lapsed_choice(laps[-1].situation, situation)
            laps.append(_Lap(self._bundle, situation, told, calls[-1] if calls else None))
        return [lap.situation for lap in laps], laps[-1].in_force

"""The gaps to our car by lap, with the places where it would rejoin after an attack or a stop."""

from liftcoast.analysis.live_view import LiveView
from liftcoast.estimation.field import FieldCar
from liftcoast.estimation.rejoin import Rejoin, after_attack, after_stop
from liftcoast.feeds.live.adapter import printable
from liftcoast.gui.plot import DASHED, Plot

_LAPS = 6
_CARS_AHEAD, _CARS_BEHIND, _CARS_AT_THE_STOP = 3, 4, 2
_LEAST_HEIGHT, _AXIS_AND_TITLE_HEIGHT = 200, 70


class GapPlot(Plot):
    """Only the cars around us are drawn, and those around the place where a stop would put us."""

    def __init__(self) -> None:
        super().__init__("")
        self._drawn: object = None
        self.getAxis("bottom").setTickSpacing(1, 1)

    def show_view(self, view: LiveView) -> None:
        field, advice, theme = view.field, view.advice, self.theme
        ours, rules = field.car(advice.car), advice.situation.rules
        if ours is None or not ours.laps.done:
            self._drawn = None
            self.begin()
            self.set_title(
                "Gaps by lap" if advice.car else "Name your car under F9 to see its gaps"
            )
            self.end()
            return
        state = "NOT LIVE. " * field.stale
        self.set_title(
            f"{state}Seconds ahead of car {printable(ours.car, 8)}, and where it would rejoin"
        )
        rejoins: dict[str, tuple[float, Rejoin | None]] = {}
        if advice.plan.attack_laps:
            rejoins["attack"] = rules.road_detour_s, after_attack(field, ours.car, rules)
        stop = advice.plan.boost_lap
        # Long before the window, the stop's mark would only squash the near gaps.
        near = (window := advice.options.pit_laps) and advice.lap + 2 >= window.first
        if near and (boost := rules.pit_boost) and stop and stop.boost_kwh:
            loss_s = boost.loss_s(boost.option_for(stop.boost_kwh))
            rejoins["pit"] = loss_s, after_stop(field, ours.car, rules, stop.boost_kwh)

        last, lines = ours.laps.done, []
        for car in self._nearby(view, ours, rejoins.get("pit", (0, None))[1]):
            gaps_s = {
                lap: ours.laps.crossings[lap].at_s - crossing.at_s
                for lap in range(last - _LAPS + 1, last + 1)
                if lap in ours.laps.crossings and (crossing := car.laps.crossings.get(lap))
            }
            if gaps_s:
                colour = theme.energy if car.ours and not field.stale else theme.muted
                lines.append((printable(car.car, 8), gaps_s, colour))
        marks = [(name, loss_s, at.position) for name, (loss_s, at) in rejoins.items() if at]
        if self._drawn != (last, lines, marks, theme):
            self._drawn = last, lines, marks, theme
            self._draw(last, lines, marks)

    def _draw(
        self,
        last: int,
        lines: list[tuple[str, dict[int, float], str]],
        marks: list[tuple[str, float, int]],
    ) -> None:
        self.begin()
        labels = []
        for car, gaps_s, colour in lines:
            self.line(list(gaps_s), list(gaps_s.values()), colour, width=1)
            labels.append((gaps_s[max(gaps_s)], car, colour))
        # A mark far behind every car stands at the edge, so that it does not squash their lines.
        lowest_s = 1.25 * min([-2.0, *(gap_s for gap_s, _, _ in labels)])
        for name, loss_s, position in marks:
            colour = self.theme.attack if name == "attack" else self.theme.caution
            at_s, beyond = max(-loss_s, lowest_s), -loss_s < lowest_s
            self.line([last - 0.5, last], [0, at_s], colour, DASHED, 1)
            self.dots([last], [at_s], colour, "t" if beyond else "d", 10)
            labels.append((at_s, f"{name}: P{position}" + f", -{loss_s:.0f} s" * beyond, colour))
        self._label_ends(last, labels)
        self.end(least_span=3)

    @staticmethod
    def _nearby(view: LiveView, ours: FieldCar, after_pit: Rejoin | None) -> list[FieldCar]:
        place = ours.road_position
        places = set(range(place - _CARS_AHEAD, place + _CARS_BEHIND + 1))
        if after_pit:
            first = after_pit.position + 1 - _CARS_AT_THE_STOP // 2
            places |= set(range(first, first + _CARS_AT_THE_STOP))
        racing = (car for car in view.field.cars if car.running and car.laps_down == ours.laps_down)
        return [car for car in racing if car.road_position in places]

    def _label_ends(self, lap: int, labels: list[tuple[float, str, str]]) -> None:
        """In the order of the lines, and moved apart where they would overlap."""
        self.include([lap + 0.4 * _LAPS], [0])
        share = self.fontMetrics().height() / (
            max(self.height(), _LEAST_HEIGHT) - _AXIS_AND_TITLE_HEIGHT
        )
        step_s, below_s = share * max(self.span(1), 3), float("inf")
        for gap_s, text, colour in sorted(labels, reverse=True):
            below_s = min(gap_s, below_s - step_s)
            self.label(lap + 0.1, below_s, text, colour, (0, 0.5))
            self.include([lap], [below_s])

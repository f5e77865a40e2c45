"""A race that is followed live, as `liftcoast live` prints it."""

from typing import Any, NamedTuple

from liftcoast.estimation.field import Field
from liftcoast.estimation.rejoin import after_attack, after_stop
from liftcoast.event.rules import Rules
from liftcoast.feeds.live.adapter import printable
from liftcoast.feeds.live.link import LinkStatus
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.following import shared_pit_lap
from liftcoast.reports import field as words
from liftcoast.reports.call import call_json
from liftcoast.reports.words import DOT, lap_note


class LiveReport(NamedTuple):
    """The calls, the feed and the field at one moment."""

    rules: Rules
    advices: dict[str, Advice]
    faults: dict[str, str]
    """Why a car has no call."""
    status: LinkStatus | None
    field: Field
    unsaved: str | None

    @property
    def warnings(self) -> list[str]:
        """Those that concern the team. Each call has its own."""
        found = [f"No call for car {car}: {fault}." for car, fault in self.faults.items()]
        if lap := shared_pit_lap(list(self.advices.values())):
            found.append(words.same_lap_text(tuple(self.advices), lap))
        return [*found, f"The race is not saved: {self.unsaved}."] if self.unsaved else found

    def as_json(self) -> dict[str, Any]:
        calls = {car: call_json(advice) for car, advice in self.advices.items()}
        return {
            "calls": calls | dict.fromkeys(self.faults),
            "feed": words.feed_json(self.status),
            "field": words.field_json(self.field),
            "rejoin": {
                car: {
                    "attack": words.rejoin_json(after_attack(self.field, car, self.rules)),
                    "stop": words.rejoin_json(after_stop(self.field, car, self.rules)),
                }
                for car in self.advices
            },
            "warnings": self.warnings,
        }

    def call_text(self, car: str) -> str:
        """In one line, without its warnings."""
        advice = self.advices[car]
        parts = [f"Car {printable(car, 8)}"] if car else []
        if not (call := advice.printed.call):
            return DOT.join([*parts, "the flag has fallen"])
        parts += [f"LAP {call.lap} of {advice.count.likeliest}", f"{call.epl_kwh:.2f} kWh"]
        parts += [f"Q {call.q_mode:.2f}", lap_note(call)]
        parts.append("NOT FEASIBLE" * (not advice.plan.feasible))
        if self.field.car(car) and call.boost_kwh:
            parts.append(words.rejoin_text(after_stop(self.field, car, self.rules, call.boost_kwh)))
        elif self.field.car(car) and call.attack:
            parts.append(words.rejoin_text(after_attack(self.field, car, self.rules)))
        if advice.planned.for_position:
            parts.append("for position (simulated)")
        return DOT.join(filter(None, parts))

    def field_text(self) -> str:
        notes = [words.LEGEND, words.NO_ATTACK_CHANNEL * (not self.field.attack_channel)]
        notes.append("These gaps are not live." * self.field.stale)
        return "\n".join([str(words.field_table(self.field, self.rules)), *filter(None, notes)])

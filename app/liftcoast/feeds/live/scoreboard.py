"""What a feed has shown so far. Feeds repeat themselves, and only the news leaves here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from liftcoast.errors import InputError
from liftcoast.event.rules import MAX_LAPS
from liftcoast.facts.fact import Fact
from liftcoast.facts.field import CarName, RunningOrder, Session
from liftcoast.facts.kinds import checked
from liftcoast.facts.standing import StandingFacts
from liftcoast.facts.timing import MOST_CARS, ClockShown, Crossing, FlagShown, Ruling

REMEMBERED_KINDS: tuple[type[Fact], ...] = (Session, CarName, Crossing, FlagShown)
"""What an adapter needs of a reopened race, to carry on where it stopped."""
MOST_FACTS = 200_000
CLOCK_EVERY_S = 60.0
CLOCK_TOLERANCE_S = 1.0
ORDER_WAITS_S = 3.0
"""How long an order that is only half updated is held back for the rest of it."""


class Scoreboard:
    """An adapter tells it all that it reads, and takes back the facts that are new."""

    def __init__(self, known: Iterable[Fact] = ()) -> None:
        self.shown = StandingFacts(fact for fact in known if fact.source == "feed")
        self.laps: dict[str, dict[int, Crossing]] = defaultdict(dict)
        for crossing in self.shown.of(Crossing):
            self.laps[crossing.car or ""][crossing.lap] = crossing
        self.flag = max(self.shown.of(FlagShown), key=lambda flag: flag.at_s, default=None)
        self.latest_crossing_s = max((c.at_s for c in self.shown.of(Crossing)), default=0.0)
        self._cars = set(self.laps)
        self._clock: ClockShown | None = None
        self._order_held_since_s: float | None = None
        self._news: list[Fact] = []
        self._told = 0

    def take_news(self) -> list[Fact]:
        news, self._news = self._news, []
        return news

    def tell(self, kind: type[Fact], **fields: Any) -> Any:
        fact = checked(kind, {"source": "feed", **fields})
        if "car" in fields:
            self.admit(fields["car"])
        if self.shown.is_news(fact):
            if self._told == MOST_FACTS:
                raise InputError(f"the feed has passed the limit of {MOST_FACTS:,} facts")
            self._told += 1
            self.shown.add(fact)
            self._news.append(fact)
        return fact

    def admit(self, car: str) -> None:
        if car not in self._cars and len(self._cars) >= MOST_CARS:
            raise InputError(f"car {car} is over the limit of {MOST_CARS} cars")
        self._cars.add(car)

    def cross(self, car: str, lap: int, at_s: float, **seen: bool | None) -> None:
        """A corrected time keeps what was known of the lap's attack and stop."""
        if earlier := self.laps.get(car, {}).get(lap):
            said = {name: value for name, value in seen.items() if value is not None}
            seen = {"attack": earlier.attack, "pit": earlier.pit} | said
        crossing = self.tell(Crossing, car=car, lap=lap, at_s=at_s, **seen)
        self.laps[car][lap] = crossing
        self.latest_crossing_s = max(self.latest_crossing_s, at_s)

    def strike(self, car: str, lap: int) -> None:
        if crossing := self.laps.get(car, {}).pop(lap, None):
            self.tell(Crossing, car=car, lap=lap, at_s=crossing.at_s, struck=True)

    def laps_done(self, car: str) -> int:
        return max(self.laps.get(car, ()), default=0)

    def show_flag(self, flag: str, spelled: str, at_s: float) -> None:
        spelled = spelled if flag == "unknown" else ""
        if not self.flag or (self.flag.flag, self.flag.spelled) != (flag, spelled):
            at_s = max(at_s, self.flag.at_s) if self.flag else at_s
            self.flag = self.tell(FlagShown, flag=flag, at_s=at_s, spelled=spelled)
            self._clock = None

    def show_clock(self, remaining_s: float, at_s: float) -> None:
        """Told at a change of flag, when it does what was not expected, and once a minute."""
        if last := self._clock:
            passed_s = at_s - last.at_s
            expected_s = [max(last.remaining_s - passed_s, 0.0)]
            if self.flag and self.flag.flag == "red":
                expected_s.append(last.remaining_s)
            error_s = min(abs(remaining_s - expected) for expected in expected_s)
            if passed_s < CLOCK_EVERY_S and error_s <= CLOCK_TOLERANCE_S:
                return
        self._clock = self.tell(ClockShown, remaining_s=remaining_s, at_s=at_s)

    def show_race_laps(self, laps: int) -> None:
        if 1 <= laps <= MAX_LAPS:
            self.tell(Ruling, laps=laps)

    def show_order(
        self, cars: Sequence[str], laps_down: Mapping[str, int], whole: bool, now_s: float
    ) -> bool:
        """False while it is held back, because its rows or their crossings are still coming."""
        if self._order_held_since_s is None:
            self._order_held_since_s = now_s
        if not whole and now_s - self._order_held_since_s < ORDER_WAITS_S:
            return False
        self._order_held_since_s = None
        if cars or self.shown.get(RunningOrder):
            lapped = sorted((car, laps) for car, laps in laps_down.items() if laps)
            self.tell(RunningOrder, cars=list(dict.fromkeys(cars))[:MOST_CARS], laps_down=lapped)
        return True


def car_number(text: str) -> str:
    number = text.strip()
    if not (0 < len(number) <= 8 and number.isprintable()):
        raise InputError(f"a car is numbered {number[:20]!r}; allowed is 1 to 8 characters")
    return number


def moved_on(name: str) -> str:
    return f"The feed has moved on to {name or 'another session'}. Start a new race to follow that."

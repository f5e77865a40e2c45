import pytest

from liftcoast.facts.kinds import facts_from
from liftcoast.pitwall.race import Race
from liftcoast.reports.call import call_json


class Driver:
    """Drives a race lap by lap, keeping the energy and the leader's clock."""

    def __init__(self, bundle, changes=None, percent=False):
        self.race, self.lap, self.percent = Race(bundle), 0, percent
        self.energy_kwh, self.clock_s = bundle.event.rules.energy_kwh, 0.0
        self.tell("reading", lap=0, changes=changes or {})

    def tell(self, kind, **fields):
        self.race.tell(*facts_from({"kind": kind, **fields}))
        return self

    def laps(self, count=1, kwh=1.513, leader_s=82.7, **fields):
        for _ in range(count):
            self.lap += 1
            self.energy_kwh, self.clock_s = self.energy_kwh - kwh, self.clock_s + leader_s
            left_kwh = max(round(self.energy_kwh, 6), 0)
            reading = {"energy_pct": left_kwh / 0.52} if self.percent else {"energy_kwh": left_kwh}
            usual = {"lap_time": leader_s, "leader_clock": self.clock_s, **reading}
            self.tell("reading", lap=self.lap, **usual | fields)
        return self

    def safety_car(self, laps, **last):
        return self.laps(laps - 1, 0.5, 130, flag="sc").laps(1, 0.5, 130, flag="sc", **last)

    def follow(self, until, over=0.0, **fields):
        """Drives to each call until the call satisfies `until`, confirming nothing."""
        while not until(said := self.said):
            used_kwh = (1 + over) * said["call"]["epl_kwh"] - said["call"].get("boost_kwh", 0)
            self.laps(1, used_kwh, self.race.rules.typical_lap_s, **fields)
        return self

    @property
    def advice(self):
        return self.race.issue()

    @property
    def said(self):
        return call_json(self.advice)

    @property
    def warnings(self):
        return " ".join(self.said["warnings"])

    @property
    def counts(self):
        """The likeliest and the covered number of laps in all."""
        return self.advice.count[:2]


@pytest.fixture
def driver(bundles):
    return lambda event, *arguments, **options: Driver(bundles(event), *arguments, **options)


@pytest.fixture
def timed(driver):
    """A race of 45 minutes and a lap, with energy deducted for neutralisations."""
    return lambda *arguments, **options: driver("marrakesh-2020", *arguments, **options)

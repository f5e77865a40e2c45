"""The engineer's keys: the stopwatch, the lap that a reading lands on, and notes on rivals."""

import pytest

from liftcoast.errors import InputError
from liftcoast.estimation.field import read_field
from liftcoast.facts.kinds import facts_from
from liftcoast.pitwall.keys import Keys
from liftcoast.pitwall.race import Race
from liftcoast.pitwall.rival_notes import rival_facts

LAP_S, LAP_KWH = 83.0, 1.53


class Pit:
    """Keys on a clock that the test moves."""

    def __init__(self, bundle, cars=()):
        self.now_s, self.race = 5000.0, Race(bundle, cars)
        self.keys = Keys(self.race, lambda: self.now_s)

    def lap(self, energy_kwh, after_s=LAP_S):
        self.now_s += after_s
        assert self.keys.enter(None, {"energy_kwh": energy_kwh}) == ()

    def flag(self, flag, after_s=0.0):
        self.now_s += after_s
        self.keys.show_flag(flag)

    def cross(self, *laps, car="7"):
        for lap in laps:
            told = {"kind": "crossing", "car": car, "lap": lap, "at_s": LAP_S * lap}
            self.race.tell(*facts_from(told | {"source": "feed"}))

    @property
    def deducted_kwh(self):
        return self.race.advice(self.keys.car).deducted_kwh

    @property
    def readings(self):
        laps = self.race.history(self.keys.car)
        return {now.lap: now.report.energy_kwh for now in laps if now.report.energy_kwh}


@pytest.fixture
def pit(bundles):
    return Pit(bundles("marrakesh-2020"), ["7"])


def after(lap):
    return round(52 - LAP_KWH * lap, 2)


def test_the_stopwatch_times_a_safety_car_over_several_laps(pit):
    pit.lap(after(1))
    pit.flag("sc", 30)
    pit.lap(49.6, 100)
    pit.lap(49.1, 130)
    pit.flag("green", 100)
    pit.lap(48.3, 30)
    assert pit.deducted_kwh == 5  # 5:30


def test_a_yellow_that_becomes_a_safety_car_is_one_neutralisation(pit):
    pit.lap(after(1))
    pit.flag("fcy", 30)
    pit.flag("sc", 45)
    pit.flag("green", 45)
    pit.lap(49.5)
    assert pit.deducted_kwh == 1


def test_a_safety_car_that_ends_in_a_red_flag_is_deducted_and_the_stoppage_is_not(pit):
    pit.lap(after(1))
    pit.flag("sc", 10)
    pit.flag("red", 150)
    pit.flag("green", 900)
    pit.lap(49.9)
    assert (pit.race.history()[-1].report.flag, pit.deducted_kwh) == ("red", 2)


def test_undoing_a_green_key_leaves_the_stopwatch_running(pit):
    pit.lap(after(1))
    pit.flag("sc", 30)
    pit.flag("green", 20)
    pit.race.undo()
    pit.flag("green", 110)
    pit.lap(49.6)
    assert pit.deducted_kwh == 2


def test_an_old_stopwatch_does_not_time_a_later_flag_that_came_another_way(pit):
    pit.lap(after(1))
    pit.flag("fcy", 30)
    pit.flag("green", 30)
    for lap in range(2, 12):
        pit.lap(after(lap))
    pit.keys.enter(11, {"flag": "sc"}, confirmed=True)
    assert pit.keys.neutralised_at is None and pit.keys.lost_track_of_flag
    pit.lap(after(11) - 0.5, 130)
    assert pit.deducted_kwh <= 4


def test_a_questioned_entry_is_not_recorded_until_it_is_confirmed(pit):
    assert "Did you mean 50.47" in pit.keys.enter(None, {"energy_kwh": 5.047})[0]
    assert not pit.readings
    pit.keys.enter(None, {"energy_kwh": 5.047}, confirmed=True)
    assert pit.readings == {1: 5.047}


@pytest.mark.parametrize(
    ("typed", "crossed", "lap"),
    [
        pytest.param(4, 5, 5, id="after its crossing"),
        pytest.param(4, 4, 5, id="before its crossing"),
        pytest.param(4, 6, 5, id="after the next crossing"),
        pytest.param(4, 7, 5, id="two crossings late"),
        pytest.param(4, 6, 6, id="after a missed reading"),
        pytest.param(4, 5, 6, id="before its crossing, after a missed reading"),
        pytest.param(0, 0, 1, id="before the first crossing"),
        pytest.param(0, 9, 9, id="the first reading of a race that was joined late"),
    ],
)
@pytest.mark.parametrize("miss_kwh", [-0.1, 0.1])
@pytest.mark.parametrize("unit", ["energy_kwh", "energy_pct"])
def test_a_reading_lands_on_its_own_lap(pit, typed, crossed, lap, miss_kwh, unit):
    def drive(number):
        planned_kwh = pit.race.issue(read_out=True).plan.laps[0].energy_kwh
        pit.cross(*[number] * (number <= crossed))
        return planned_kwh

    true_kwh = {}
    for number in range(1, max(crossed, lap) + 1):
        true_kwh[number] = round(drive(number), 2)
        if number <= typed:
            pit.lap(true_kwh[number])
    figure = (true_kwh[lap] + miss_kwh) / (0.52 if unit == "energy_pct" else 1)
    assert pit.keys.enter(None, {unit: round(figure, 1)}) == ()
    entered = [now.lap for now in pit.race.history() if now.report.reading_kwh(now.rules)]
    assert entered == [*range(1, typed + 1), lap]


def test_a_reading_that_fits_no_lap_is_questioned_on_the_latest(pit):
    pit.cross(1, 2, 3)
    assert pit.keys.lap_of({"energy_kwh": 30.0}) == 3 and pit.keys.enter(None, {"energy_kwh": 30.0})


def test_a_typed_reading_overrules_the_one_that_a_feed_gave(pit):
    pit.cross(1)
    told = {"kind": "reading", "car": "7", "lap": 1, "energy_kwh": 50.5, "source": "feed"}
    pit.race.tell(*facts_from(told))
    pit.lap(50.4)
    assert pit.readings == {1: 50.4}


def test_two_cars_share_a_keyed_flag_and_keep_their_own_readings(bundles):
    pit = Pit(bundles("marrakesh-2020"), ["7", "8"])
    for energies_kwh, flag in (((50.4, 50.5), "fcy"), ((49.6, 49.7), "green"), ((48.3, 48.4), "")):
        for energy_kwh in energies_kwh:
            pit.lap(energy_kwh, 1)
            pit.keys.switch_car()
        if flag:
            pit.flag(flag, 130 if flag == "green" else 30)
    assert (pit.readings, pit.deducted_kwh) == ({1: 50.4, 2: 49.6, 3: 48.3}, 2)
    pit.keys.switch_car()
    assert (pit.readings, pit.deducted_kwh) == ({1: 50.5, 2: 49.7, 3: 48.4}, 2)


def test_cars_can_be_named_late_but_one_with_laps_keeps_its_number(paper):
    pit = Pit(paper)
    pit.lap(50.45)
    pit.keys.name_cars(["7"])
    pit.lap(48.95)
    for cars in (["9"], ["8", "7"]):
        with pytest.raises(InputError, match="car 7 has laps"):
            pit.keys.name_cars(cars)
    pit.keys.name_cars(["7", "8"])
    assert pit.readings == {1: 50.45, 2: 48.95}


def test_notes_on_a_rival_reach_the_field(bundles):
    pit = Pit(bundles("monaco-gen4"), ["7"])
    pit.cross(1, 2, 3, car="37")
    for note in ("37 a 2:00", "37 80,5", "37 p"):
        pit.race.tell(*rival_facts(pit.race, note))
    rival = read_field(pit.race.facts, pit.race.rules).car("37")
    assert (rival.attacks.laps, rival.stop.lap) == ((4,), 4)
    assert rival.energy_kwh == (pytest.approx(0.805 * 51.25), "measured")


@pytest.mark.parametrize(
    ("note", "said"),
    [("37", "such as"), ("38 a", "no car 38"), ("7 a", "team's own"), ("37 x", "such as"),
     ("37 140", "0 to 100")],
)  # fmt: skip
def test_a_bad_note_is_refused_by_its_cause(pit, note, said):
    pit.cross(1, car="37")
    with pytest.raises(InputError, match=said):
        pit.race.tell(*rival_facts(pit.race, note))


@pytest.mark.parametrize("red_flag", [False, True])
def test_the_time_remaining_may_be_typed_at_any_point_of_a_lap(bundles, red_flag):
    pit = Pit(bundles("marrakesh-2020"))
    for lap in range(1, 21):
        pit.lap(52 - LAP_KWH * lap)
    if red_flag:
        pit.flag("red", after_s=10)
        pit.flag("green", after_s=900)
    pit.now_s += 70 - 10 * red_flag
    pit.keys.amend(time_remaining=860)  # 847 s at the line: 10.2 laps, and then one more
    pit.now_s += 13
    fields = {"energy_kwh": 52 - LAP_KWH * 21, "lap_time": LAP_S + 900 * red_flag}
    assert pit.keys.enter(None, fields) == ()
    assert pit.race.advice().count[:2] == (33, 33)

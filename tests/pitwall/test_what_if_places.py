"""A what-if's expected place, in the rehearsal race."""

import pytest
from msgspec.structs import replace

from liftcoast.analysis.what_if import what_if
from liftcoast.analysis.what_if_places import expected_places
from liftcoast.feeds.live.cues import read_script
from liftcoast.feeds.live.opening import DEMO_EVENT, DEMO_FILE
from liftcoast.pitwall.race import Race
from liftcoast.pitwall.ranking import Rankings
from liftcoast.reports.what_if import places_text


@pytest.fixture(scope="module")
def race(bundles, tmp_path_factory):
    race = Race(bundles(DEMO_EVENT), ["7"])
    for cue in read_script(DEMO_FILE, tmp_path_factory.mktemp("demo")).cues:
        if race.laps_done() >= 6:
            break
        race.tell(*cue.facts)
    return race


@pytest.fixture
def places(race):
    return lambda line: expected_places(what_if(race.advice(), line), race.ranking_job(), 256)


def test_what_the_ranking_fixed_does_not_bind_a_what_if(race):
    quick = race.advice()
    told = replace(quick.as_issued(False), epl_kwh=quick.call.epl_kwh - 0.05, for_position=True)
    held = Rankings().applied(quick, race.ranking_job(), told, box_taken=False)
    assert held.call.epl_kwh == pytest.approx(told.epl_kwh, abs=0.001)
    for line in ("+1", "push 3"):
        assert what_if(held, line).call == what_if(quick, line).call


def test_the_live_plan_is_level_with_itself(places):
    found = places("+0")
    assert found.position == found.live_position and found.position_error == 0
    assert "level" in places_text(found)


def test_throwing_time_away_costs_places(places):
    found = places("save 8 0.4")
    assert found.position > found.live_position + 1 and found.points < found.live_points


@pytest.mark.parametrize("line", ["sc", "sc 8", "sc 20 4", "+1", "-1"])
def test_what_is_supposed_reaches_the_simulated_races(places, line):
    found = places(line)
    assert found.position_error > 0 and abs(found.position - found.live_position) < 2


@pytest.mark.parametrize("line", ["rain", "pit 28"])
def test_there_are_no_places_for_what_the_field_cannot_race(places, line):
    assert places(line) is None

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftcoast.errors import InputError
from liftcoast.planning.explain import with_other_length
from liftcoast.planning.options import Decision, options
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import Kept, Request
from liftcoast.reports.options import option_name, windows
from liftcoast.simulation.lap import RaceState

SPLITS = {"attack.splits_s": [[240, 240], [120, 360]], "attack.may_overrun_flag": True}


@pytest.fixture(scope="module")
def gen4(bundles):
    monaco = bundles("monaco-gen4")
    return Planner(monaco, monaco.event.rules.edited(SPLITS))


def on_pace(planner, done, attacks_left, boost_due=False, battery_c=35, ambient_c=25, **more):
    rules = planner.rules
    lap_kwh = (rules.energy_kwh + 3.2 * bool(rules.pit_boost)) / rules.laps
    left = rules.laps - done
    energy_kwh = min(left * lap_kwh - 3.2 * boost_due, rules.energy_kwh)
    state = RaceState(left, energy_kwh, battery_c, ambient_c, attacks_left)
    return Request(state._replace(laps_done=done, boost_due=float(boost_due)), **more)


def decided(lap):
    return lap.attack, lap.attack_s, lap.boost_kwh


def assert_each_option_is_what_its_settings_give(planner, request):
    plan = planner.plan(request)
    call, *others = ranked = options(planner, plan).ranked
    assert call.plan is plan and len({decided(o.plan.call) for o in ranked}) >= len(ranked) - 1
    assert [o.cost_s for o in ranked] == sorted(o.cost_s for o in ranked)
    for option in others:
        picked = planner.plan(replace(request, **option.changes))
        assert len(option.plan.problems) <= len(plan.problems)
        assert decided(picked.call) == decided(option.plan.call) != decided(plan.call)
        assert picked.call.epl_kwh == pytest.approx(option.epl_kwh, abs=0.03)
    return ranked


@settings(max_examples=30)
@given(done=st.integers(0, 30), attacks_left=st.integers(0, 2), neutral=st.booleans())
def test_picking_an_option_makes_it_the_call(gen4, done, attacks_left, neutral):
    taken_s = (120.0, 360.0)[: 2 - attacks_left]
    request = on_pace(gen4, done, attacks_left, done < 17, neutral=neutral, attacks_taken_s=taken_s)
    ranked = assert_each_option_is_what_its_settings_give(gen4, request)
    may_attack = attacks_left and done >= 2 and not neutral
    if done < 16 or not may_attack:  # from there an attack could cover the whole window
        assert any(option.attack for option in ranked) == bool(may_attack)


@pytest.mark.parametrize(("done", "battery_c", "ambient_c"), [(2, 23, 34), (14, 37, 30)])
def test_a_hot_races_options_cost_what_planning_them_afresh_does(paper, done, battery_c, ambient_c):
    planner = Planner(paper)
    request = on_pace(planner, done, 2, False, battery_c, ambient_c)
    call, other = assert_each_option_is_what_its_settings_give(planner, request)
    afresh = planner.plan(replace(request, **other.changes))
    assert other.plan.race_time_s == pytest.approx(afresh.race_time_s, abs=0.02)
    assert {call.decision, other.decision} == {Decision.ATTACK_NOW, Decision.ATTACK_LATER}


def test_every_split_and_every_amount_is_offered_and_named(gen4):
    found = options(gen4, gen4.plan(on_pace(gen4, 13, 2, boost_due=True)))
    names = set(map(option_name, found.ranked))
    assert names >= {"Attack now, 2:00", "Attack now, 4:00", "Attack now, 6:00"}
    assert names >= {f"Pit now, +{option.kwh:g} kWh" for option in gen4.rules.pit_boost.options}
    assert f"pit window laps 14-{found.last_pit_lap}" in windows(found)


def test_on_a_cool_day_many_laps_are_as_good_and_the_last_chance_is_the_last_legal_lap(paper):
    planner = Planner(paper)
    request = on_pace(planner, 2, 2, False, 22, 18)
    found = options(planner, planner.plan(request))
    assert (
        found.attack_laps.first == 3 and 20 < found.attack_laps.last < found.last_attack_lap == 31
    )
    for first, fits in ((31, True), (32, False)):
        assert planner.plan(replace(request, no_attack_on=tuple(range(1, first)))).feasible == fits


def test_an_option_undoes_the_engineers_own_bar(paper):
    planner = Planner(paper)
    request = on_pace(planner, 5, 1, False, 25, 18, no_attack_on=(6,), attack_on=(20,))
    assert assert_each_option_is_what_its_settings_give(planner, request)[1].attack


def test_where_time_may_be_left_at_the_flag_the_last_lap_is_the_last_chance(gen4):
    last, request = gen4.rules.laps, on_pace(gen4, gen4.rules.laps - 8, 1, attacks_taken_s=(120.0,))
    assert options(gen4, gen4.plan(request)).last_attack_lap == last
    assert gen4.plan(replace(request, attack_on=(last,))).feasible
    squeezed = gen4.plan(on_pace(gen4, last - 3, 2))
    assert squeezed.feasible and [lap.attack_s for lap in squeezed.laps] == [120, None, 360]


def test_a_time_that_no_split_has_is_refused(gen4):
    with pytest.raises(InputError, match="attack_s is 100; allowed is one of 120, 240, 360"):
        gen4.plan(on_pace(gen4, 3, 2, True, attack_s=100))


def test_an_attack_is_not_left_to_its_last_chance_for_nothing(paper):
    planner = Planner(paper)
    plan = planner.plan(on_pace(planner, 25, 1, False, 40, 18, keep=Kept(((33, None),))))
    assert plan.attack_laps == [26]


def test_one_lap_more_is_the_plan_that_would_be_made(paper):
    planner = Planner(paper)
    request = on_pace(planner, 9, 1, False, 31, 30, keep=Kept(((12, None),), None, 1.0))
    longer = replace(request, state=request.state._replace(laps_left=26))
    assert with_other_length(planner, planner.plan(request), 1) == planner.plan(longer)

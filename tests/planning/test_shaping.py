"""Energy wishes: banking by a lap, and spending or saving over some laps."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftcoast import api, cli
from liftcoast.analysis.scenario import ScenarioSet, read_scenarios
from liftcoast.errors import InputError
from liftcoast.planning.options import options
from liftcoast.planning.planner import Planner
from liftcoast.planning.problems import BankFallsShort, ExtraFallsShort, WishAfterFlag
from liftcoast.planning.request import grid_request
from liftcoast.planning.rounding import rounded
from liftcoast.reports.wishes import parse_wishes, typed_wishes, wishes_facts

EVENTS = ["marrakesh-paper", "marrakesh-2020", "berlin-2024", "monaco-gen4"]


def test_banking_costs_what_two_even_stints_cost(bundles):
    """In a cool race with no attack, the laps before and after the wish are each driven evenly."""
    bundle, changes = bundles("marrakesh-paper"), {"rules.attack.count": 0, "reserve_kwh": 0}
    plain = api.plan(bundle, changes, ambient_c=15)
    banked = api.plan(bundle, changes | {"energy_after": {"20": 24}}, ambient_c=15)

    def lap_s(kwh):
        return float(bundle.surrogate(kwh, 1, 0, 26, 30, 15).lap_time_s)

    assert banked.column("epl_kwh") == pytest.approx([28 / 20] * 20 + [24 / 14] * 14, abs=0.003)
    by_hand_s = 20 * lap_s(28 / 20) + 14 * lap_s(24 / 14) - 34 * lap_s(52 / 34)
    assert banked.wishes_cost_s == pytest.approx(by_hand_s, abs=0.01)
    assert banked.wishes_cost_s == pytest.approx(banked.race_time_s - plain.race_time_s)


def test_a_wish_that_is_met_anyway_changes_nothing(bundles):
    bundle = bundles("berlin-2024")
    plan = api.plan(bundle, {"energy_after": {20: 5}})
    assert plan.laps == api.plan(bundle).laps and not (plan.wishes_cost_s or plan.cautions)


def test_an_attack_moves_to_where_the_banked_energy_is(bundles):
    plan = api.plan(bundles("marrakesh-paper"), {"energy_after": {"15": 32.5}}, ambient_c=15)
    assert plan.unshaped.attack_laps[0] < 15 < plan.attack_laps[0]


@pytest.mark.parametrize("extra_kwh", [0.05, -0.05])
def test_extra_is_counted_from_the_best_plan(bundles, extra_kwh):
    plan = api.plan(bundles("berlin-2024"), {"extra_kwh": dict.fromkeys((14, 15, 16), extra_kwh)})
    more_kwh = plan.column("epl_kwh") - plan.unshaped.column("epl_kwh")
    assert more_kwh[13:16] == pytest.approx(extra_kwh, abs=1e-3)
    assert more_kwh.sum() == pytest.approx(0, abs=1e-3)
    assert plan.attack_laps == plan.unshaped.attack_laps and 0 < plan.wishes_cost_s < 1


def test_a_wish_that_cannot_be_met_says_what_can(bundles):
    bundle = bundles("marrakesh-paper")
    plan = api.plan(bundle, {"energy_after": {"10": 45, "60": 1}})
    short, late = plan.cautions
    most_kwh = 52 - 10 * bundle.event.ranges.epl_kwh[0]
    assert short == BankFallsShort(10, 45, pytest.approx(most_kwh, abs=0.005))
    assert late == WishAfterFlag(60, 34)
    assert plan.feasible and f"{most_kwh:.2f} kWh" in plan.warnings[0]


def test_pushing_past_flat_out_wastes_no_energy_through_q_mode(bundles):
    plan = api.plan(bundles("berlin-2024"), {"extra_kwh": {"20": 1}})
    (short,) = plan.cautions
    assert isinstance(short, ExtraFallsShort) and 0.1 < short.possible_kwh < 0.5
    assert plan.laps[19].q_mode < 0.01


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    event=st.sampled_from(EVENTS),
    ambient_c=st.sampled_from([20, 30, 35]),
    banks=st.dictionaries(st.integers(1, 40), st.floats(0.9, 1.5), max_size=2),
    extra=st.tuples(st.integers(1, 30), st.integers(0, 12), st.floats(-1, 1)),
)
def test_no_wish_costs_a_rule_or_a_margin(bundles, event, ambient_c, banks, extra):
    planner = Planner(bundles(event))
    rules, (first, count, kwh) = planner.rules, extra
    request = replace(
        grid_request(planner.bundle.event, rules, ambient_c),
        energy_after=tuple(
            (lap, share * rules.energy_kwh * abs(1 - lap / rules.laps))
            for lap, share in sorted(banks.items())
        ),
        extra_kwh=tuple((lap, kwh) for lap in range(first, first + count)),
    )
    plan = planner.plan(request)
    plain = plan.unshaped or plan
    assert (plan.feasible, plan.keeps_margins) == (plain.feasible, plain.keeps_margins)
    assert plan.miss_chance <= plain.miss_chance
    short = {found.lap for found in plan.cautions if isinstance(found, BankFallsShort)}
    printed = rounded(planner, plan)
    for lap, kwh in request.still_to_run(request.energy_after):
        assert (printed.laps[lap - 1].energy_kwh > kwh - 0.02) or lap in short


def test_the_options_keep_the_wish(bundles):
    planner = Planner(bundles("monaco-gen4"))
    request = grid_request(planner.bundle.event, planner.rules)
    state = request.state._replace(laps_done=5, laps_left=26, energy_kwh=42.5)
    plan = planner.plan(replace(request, state=state, energy_after=((10, 34.5),)))
    ranked = options(planner, plan).ranked
    assert len(ranked) > 1 and plan.wishes_cost_s > 0.1
    assert all(option.plan.laps[4].energy_kwh >= 34.5 for option in ranked)


def test_a_live_wish_is_reached_and_then_lapses():
    race = api.Race("berlin-2024", changes={"energy_after": {"6": 33}, "extra_kwh": {"8": 0.1}})
    left_kwh, targets = 38.5, {}
    for lap in range(1, 10):
        targets[lap] = race.call(options=False)["call"]["epl_kwh"]
        left_kwh -= targets[lap]
        race.tell({"kind": "reading", "lap": lap, "energy_kwh": round(left_kwh, 3)})
        assert lap != 6 or left_kwh == pytest.approx(33, abs=0.005)
    assert "wishes_cost_s" not in race.call()


def test_a_scenario_keeps_its_wishes_in_a_file_and_states_them(bundles, tmp_path):
    scenario = api.Scenario("Bank", energy_after={20: 19.5}, extra_kwh={30: 0.05, 31: 0.05})
    ScenarioSet(scenarios=(scenario,)).save(tmp_path / "set.json")
    assert read_scenarios(tmp_path / "set.json").scenarios == (scenario,)
    (strategy,) = api.compare(bundles("berlin-2024"), scenarios=[scenario])
    assert strategy.printed.laps[19].energy_kwh >= 19.5
    ((_, text),) = wishes_facts(strategy.opening)
    assert text.startswith("at least 19.50 kWh after lap 20, +0.05 kWh a lap on laps 30-31: +")


def test_the_command_gives_the_price(capsys):
    assert cli.main(["plan", "--event", "berlin-2024", "--set", 'energy_after={"20": 19.5}']) == 0
    assert "Energy: at least 19.50 kWh after lap 20: +" in capsys.readouterr().out


@pytest.mark.parametrize(
    "changes",
    [
        {"energy_after": {"x": 1}},
        {"energy_after": {"0": 1}},
        {"energy_after": {"5": -1}},
        {"energy_after": {"5": float("nan")}},
        {"energy_after": [20, 19.5]},
        {"extra_kwh": {"5": 3}},
        {"lap_choice": {"laps": 30, "likeliest": 34, "covered": 35}},
    ],
)
def test_a_bad_wish_is_refused_by_name(bundles, changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        api.plan(bundles("berlin-2024"), changes)


def test_wishes_are_typed_and_read_back():
    wishes = parse_wishes("10-12: 0,1; 20 -0.05, 21=0.2 kWh", "Extra")
    assert wishes == {"10": 0.1, "11": 0.1, "12": 0.1, "20": -0.05, "21": 0.2}
    assert typed_wishes(wishes) == "10-12: 0.1; 20: -0.05; 21: 0.2"
    for text in ("19.5", "12-10: 1", "1-999: 1", "5: much"):
        with pytest.raises(InputError, match="Extra"):
            parse_wishes(text, "Extra")


def test_a_larger_stop_is_taken_for_the_last_hundredths_of_a_wish(bundles):
    bundle, state = bundles("monaco-gen4"), {"laps_left": 18, "energy_kwh": 30.0, "attacks_left": 0}
    most_kwh = 30 - 3 * 1.3 + 3.2
    for wanted_kwh in (most_kwh + 0.02, most_kwh + 0.1, most_kwh + 0.5):
        plan = api.plan(bundle, {"energy_after": {"16": wanted_kwh}}, True, **state)
        assert plan.laps[2].energy_kwh >= wanted_kwh and not plan.cautions

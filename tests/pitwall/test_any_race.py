import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftcoast.analysis.strategy import from_advice
from liftcoast.facts.kinds import row_facts
from liftcoast.pitwall.briefing import brief
from liftcoast.pitwall.race import Race
from liftcoast.reports import words
from liftcoast.reports.call import call_json
from liftcoast.reports.problems import problem_text
from liftcoast.reports.strategies import facts, strategy_table

CHANGES = [
    {},
    {"q_positions": [0, 1.5, 3]},
    {"attack_on": [9], "boost_on": 10},
    {"no_attack_on": list(range(1, 40)), "no_boost_on": list(range(1, 40))},
    {"energy_only": True, "tow_pct": 8},
    {"rules.attack.count": 0},
    {"rules.attack.count": 3, "rules.battery_limit_c": 50},
    {"rules.attack.laps": 3, "rules.min_lap_kwh": 1.4},
    {"rules.neutralisation.remedy": "time", "rules.clock.duration_s": 2000},
    {"rules.pit_boost.options": [{"kwh": 3, "stop_s": 30}], "reserve_kwh": 0, "margin_c": 0},
]
LAPS = st.fixed_dictionaries(
    {
        "flag": st.sampled_from(["green"] * 4 + ["sc", "fcy", "red"]),
        "changes": st.sampled_from(CHANGES),
    },
    optional={
        "battery_c": st.floats(10, 80),
        "ambient_c": st.floats(0, 48),
        "lap_time": st.floats(55, 1800),
        "neutral_time": st.floats(1, 900),
        "attack": st.booleans(),
        "attack_s": st.floats(1, 400),
        "q_mode": st.floats(0, 5),
        "target_kwh": st.floats(0.3, 3),
        "laps_down": st.integers(0, 2),
        "official_deduction_kwh": st.floats(0, 20),
        "flag_now": st.sampled_from(["green", "sc", "red"]),
        "leader_clock": st.floats(0, 4000),
        "time_remaining": st.floats(0, 3000),
        "neutral_so_far": st.floats(0, 600),
    },
)


@pytest.mark.parametrize(
    "event", ["marrakesh-paper", "marrakesh-2020", "berlin-2024", "monaco-gen4"]
)
@settings(max_examples=10)
@given(
    laps=st.lists(st.tuples(st.integers(1, 7), st.floats(0.2, 1.6), LAPS), min_size=1, max_size=8)
)
def test_whatever_happens_there_is_a_call_and_a_feasible_one_is_legal(bundles, event, laps):
    race, left_pct = Race(bundles(event)), 100.0
    for more_laps, thirst, fields in laps:
        if race.advice().call is None:
            break
        left_pct = max(left_pct - 3 * thirst * more_laps, 0)
        race.tell(
            *row_facts({"lap": race.laps_done() + more_laps, "energy_pct": left_pct, **fields})
        )
        briefing = brief(advice := race.issue())
        plan, said = advice.plan, json.loads(json.dumps(call_json(advice), allow_nan=False))
        assert 0 <= said["laps_to_go"] <= said["laps_planned"] == len(plan.laps)
        assert said["feasible"] or problem_text(plan) in said["warnings"]
        if plan.laps:
            assert words.prices(plan, briefing.explanation) and facts(from_advice(advice))
            assert len(strategy_table(from_advice(advice)).rows) == len(plan.laps)
            assert not (advice.call.attack and advice.outlook.flag != "green")
            assert said["options"][0]["epl_kwh"] == said["call"]["epl_kwh"]
        if plan.laps and plan.feasible:
            assert plan.laps[-1].energy_kwh >= 0
            assert plan.request.state.energy_kwh <= max(advice.situation.left_kwh, 0) + 1e-4

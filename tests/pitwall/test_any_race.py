import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from liftcoast.pitwall.entry import Entry

from liftcoast.analysis.strategy import from_advice
from liftcoast.pitwall.briefing import brief
from liftcoast.pitwall.race import Race
from liftcoast.reports import words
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
    race, entries, left_pct = Race(bundles(event)), [Entry(lap=0)], 100.0
    for more_laps, thirst, fields in laps:
        lap = entries[-1].lap + more_laps
        left_pct = max(left_pct - 3 * thirst * more_laps, 0)
        # Bridge lap by lap, as far as the race runs.
        while entries[-1].lap < lap - 1 and race.follow(entries)[-1].call:
            entries.append(Entry(lap=entries[-1].lap + 1))
        if race.follow(entries)[-1].call is None:
            break
        entries.append(Entry(lap=lap, energy_pct=left_pct, **fields))
        briefing = brief(race.follow(entries))
        advice, plan = briefing.advice, briefing.advice.plan
        said = json.loads(json.dumps(advice.to_json(), allow_nan=False))
        assert 0 <= said["laps_to_go"] <= said["laps_planned"] == len(plan.laps)
        assert said["feasible"] or problem_text(plan) in said["warnings"]
        if plan.laps:
            assert words.prices(plan, briefing.explanation) and facts(from_advice(advice))
            assert len(strategy_table(from_advice(advice)).rows) == len(plan.laps)
            assert not (advice.call.attack and advice.outlook.flag != "green")
        if plan.laps and plan.feasible:
            available_kwh = advice.situation.energy.gauge.left_kwh - advice.situation.deducted_kwh
            assert plan.laps[-1].energy_kwh >= 0 and plan.request.state.energy_kwh <= max(
                available_kwh, 0
            )

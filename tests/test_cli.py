import pytest

from liftcoast import api

MID_RACE = ("--laps-left", 12, "--energy", "18,1", "--battery", 45.5, "--attacks-left", 1)


def test_a_plan_has_the_documented_shape(command):
    (plan,) = command.json("plan", "--event", "marrakesh-paper", "--ambient", 30, *MID_RACE)
    assert (plan["feasible"], plan["problem"]) == (True, None)
    assert list(plan["laps"][0]) == [
        "lap",
        "epl_kwh",
        "q_mode",
        "power_mode",
        "lap_time_s",
        "energy_kwh",
        "battery_c",
    ]
    assert [lap["lap"] for lap in plan["laps"]] == list(range(23, 35))
    assert plan["race_time_s"] == sum(lap["lap_time_s"] for lap in plan["laps"])


def test_a_states_file_the_options_and_python_agree(command, root):
    rows = command.json("plan", "--states", root / "docs/examples/states.csv")
    assert rows[1:2] == command.json("plan", *MID_RACE)
    assert rows[0] == api.plan("marrakesh-paper", ambient_c=25).to_json()


def test_the_actor_alone_has_no_margins_and_no_refinement(command):
    (actor,) = command.json("plan", "--actor-only")
    (plan,) = command.json("plan", "--reserve", 0, "--margin", 0)
    assert actor["laps"][-1]["energy_kwh"] < 0.02
    assert actor["laps"] != plan["laps"] and actor["race_time_s"] == pytest.approx(
        plan["race_time_s"], abs=0.15
    )


def test_cannot_finish_is_an_answer(command):
    assert "NOT FEASIBLE" in command.text("plan", "--energy", 30)
    assert "No lap is left" in command.text(
        "plan", "--laps-left", 0, "--energy", 1, "--battery", 50, "--attacks-left", 0
    )


def test_the_table_explains_itself(command):
    text = command.text("plan")
    for words in (
        "ATTACK",
        "limited by energy and heat",
        "0.1 kWh is worth",
        "last legal lap 31",
        "the actor's own",
        "even split",
    ):
        assert words in text


def test_an_estimated_event_says_so(command):
    assert all(
        "(estimated)" in command.text(name, "--event", "monaco-gen4", "--ambient", 25)
        for name in ("plan", "compare")
    )


def test_compare_prints_a_plan_for_each_ambient_with_its_end(command):
    plans = command.json("compare", "--ambient", "28:30:1")
    assert [plan["ambient_c"] for plan in plans] == [28, 29, 30]
    assert plans[2]["laps"] == command.json("plan", "--ambient", 30)[0]["laps"]


def test_replay_prints_an_object_a_lap(command, root):
    laps = command.json(
        "replay", root / "docs/examples/lap_log.csv", "--event", "marrakesh-2020", "--ambient", 25
    )
    assert [lap["energy_deducted_kwh"] for lap in laps] == [0] * 5 + [3] * 3
    assert {
        "lap",
        "laps_to_go",
        "laps_planned",
        "lap_margin_s",
        "feasible",
        "call",
        "warnings",
    } <= laps[0].keys()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["plan", "--energy", "nan"], "--energy"),
        (["plan", "--energy", 60], "energy_kwh is 60; allowed is 0 to 52 kWh"),
        (["plan", "--laps-left", 5], "needs --energy"),
        (["plan", "--reserve=-1"], "--reserve is -1"),
        (["plan", "--event", "spa"], "marrakesh-paper"),
        (["plan", "--set", "rules.lapz=3"], "lapz"),
        (["plan", "--set", "rules.attack=3"], "attack"),
        (["plan", "--states", "missing.csv"], "missing.csv"),
        (["compare", "--ambient", "35:20:1"], "rising"),
        (["compare", "--export", "sheet.doc"], ".pdf"),
        (["practice"], "nothing to fit"),
        (["fly"], "fly"),
    ],
)
def test_bad_input_is_one_line_and_status_2(command, arguments, said):
    assert said in command.refusal(*arguments)


def test_one_bad_row_prints_no_plans(command, root, write):
    path = write((root / "docs/examples/states.csv").read_text() + "5,7,50,30,9,0\n")
    assert "line 5: attacks_left is 9" in command.refusal("plan", "--states", path, "--json")

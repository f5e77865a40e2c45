"""Options ranked against a field, and the call that comes of them."""

import json
import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace

from liftcoast import api
from liftcoast.facts.kinds import facts_from
from liftcoast.pitwall import ranking
from liftcoast.pitwall.race import Race
from liftcoast.planning.position.trials import TrialResults
from liftcoast.reports.options import option_reason

EVENT = "marrakesh-2020"
TRAIN_BEHIND = [-4.0, -2.0, 0.0, 0.3, 0.6, 0.9, 1.2, 1.5]
"""Each car's gap to ours, which is car 2."""


@pytest.fixture(autouse=True)
def few_races(monkeypatch):
    monkeypatch.setattr(ranking, "CAR_LAPS", 1_000_000)


def crossings(laps, gaps_s=TRAIN_BEHIND, first=1):
    return [
        {
            "kind": "crossing",
            "car": str(car),
            "lap": lap,
            "at_s": 10 + 82.7 * lap + gap_s,
            "attack": False,
        }
        for lap in range(first, laps + 1)
        for car, gap_s in enumerate(gaps_s)
    ]


def raced(bundle, facts, cars=("2",), **settings):
    race = api.Race(bundle, cars=cars, **settings)
    for fact in facts:
        race.tell(fact)
    return race


def coming_lap(option):
    return option["attack"], option.get("attack_s"), option.get("boost_kwh", 0), option["epl_kwh"]


@pytest.mark.parametrize("folder", [EVENT, f"earlier/0.2.0/{EVENT}"])
def test_the_call_waits_while_the_detour_would_cost_a_train_of_places(root, folder):
    bundle = api.Bundle(root / "models" / folder)
    ours_alone = [fact for fact in crossings(2) if fact["car"] == "2"]
    assert raced(bundle, ours_alone).call()["call"]["attack"]
    said = raced(bundle, crossings(2)).call()
    call, *others = said["options"]
    assert coming_lap(said["call"]) == coming_lap(call)
    assert not call["attack"] and call["rejoin_position"] == 3 and said["feasible"]
    attack = next(option for option in others if option["attack"])
    assert attack["rejoin_position"] in (6, 7) and "costs" in attack["reason"]
    assert attack["points"] < call["points"] - 2 * attack["points_error"] and not attack["level"]
    assert all(1 <= option["position"] <= 8 for option in said["options"])
    assert len({option["name"] for option in said["options"]}) == len(said["options"])


def test_the_same_facts_give_the_same_call_in_any_order_and_after_reopening(bundles, tmp_path):
    facts, path = crossings(3), tmp_path / "race.sqlite"
    with raced(bundles(EVENT), facts, path=path) as race:
        said = race.call()
        assert race.call() == said
    assert raced(bundles(EVENT), facts[::-1]).call() == said
    assert api.Race(path=path).call() == said


def test_a_replay_shows_the_call_that_was_made_for_position(bundles, tmp_path, command):
    with raced(bundles(EVENT), crossings(2), path=tmp_path / "race.sqlite") as race:
        called = race.call()["call"]
    assert not called["attack"]
    replayed = command.json("replay", tmp_path / "race.sqlite")[-1]["call"]
    assert replayed == pytest.approx(called, abs=1e-3)


def test_a_field_that_has_stopped_coming_leaves_the_plain_call(bundles):
    ours = [fact for fact in crossings(5) if fact["car"] == "2"]
    stale = raced(bundles(EVENT), crossings(2) + ours).call()
    assert all("points" not in option for option in stale["options"])
    assert coming_lap(stale["call"]) == coming_lap(raced(bundles(EVENT), ours).call()["call"])


def test_the_live_command_ends_on_the_ranked_call():
    lines = "".join(json.dumps(fact) + "\n" for fact in crossings(2))
    live = [sys.executable, "-m", "liftcoast", "live", "--event", EVENT, "--car", "2", "--json"]
    printed = subprocess.run(live, input=lines, text=True, capture_output=True, check=True).stdout
    said = json.loads(printed.splitlines()[-1])["calls"]["2"]
    assert coming_lap(said["call"]) == coming_lap(said["options"][0])
    assert not said["call"]["attack"] and said["options"][0]["points"] > 0


def test_a_picked_option_becomes_the_call(bundles):
    race = raced(bundles(EVENT), crossings(2))
    attack = next(option for option in race.call()["options"] if option["attack"])
    race.tell({"kind": "reading", "lap": 2, "changes": attack["changes"]})
    assert coming_lap(race.call()["call"]) == pytest.approx(coming_lap(attack), abs=1e-3)


def test_the_quick_call_comes_first_and_the_ranked_one_then_holds(bundles):
    race = Race(bundles(EVENT), ["2"])
    for fact in crossings(2):
        race.tell(*facts_from(fact))
    quick, job = race.issue(), race.ranking_job()
    assert quick.call.attack and not quick.planned.for_position and not job.done
    job.run()
    assert race.ranking_job() is job
    assert not race.issue().call.attack and race.issue().options.ranked[0].outcome

    race.tell(*facts_from({"kind": "reading", "lap": 2, "energy_kwh": 48.7}))
    assert not race.ranking_job().done
    assert not race.issue().call.attack and race.issue().plan.feasible
    race.feed_is_silent = lambda: True
    assert race.ranking_job() is None and race.issue().call.attack


def test_a_lap_is_ranked_three_times_at_most_however_many_cars_cross(bundles):
    race, jobs = Race(bundles(EVENT), ["2"]), []
    gaps_s = np.arange(22.0) - 2
    for fact in crossings(3, gaps_s.tolist()):
        race.tell(*facts_from(fact))
        if race.laps_done() == 3 and (job := race.ranking_job()) not in jobs:
            jobs.append(job)
    assert len(jobs) == 3


def test_two_cars_are_ranked_by_the_points_of_both(bundles):
    gaps_s = [0.0, 20.0, 60.0, 61.0, 62.0, 63.0]
    facts = crossings(32, gaps_s, first=30)
    changes = {"rules.attack.count": 0}
    one, both = (
        raced(bundles(EVENT), facts, cars, changes=changes) for cars in (["0"], ["0", "1"])
    )
    assert one.call("0")["options"][0]["points"] == pytest.approx(25, abs=1)
    assert both.call("0")["options"][0]["points"] == pytest.approx(25 + 18, abs=1.5)


def test_a_difference_counts_only_beyond_twice_its_error():
    random = np.random.default_rng(0)
    noise = random.normal(size=400)
    noise = 5 * (noise - noise.mean()) / noise.std()  # an error of 0.25
    base = TrialResults(np.full(400, 8.0), np.full(400, 4.0))
    assert not TrialResults(base.position, base.points + noise + 0.45).beats(base)
    assert TrialResults(base.position, base.points + noise + 0.55).beats(base)
    assert TrialResults(base.position + noise - 0.55, base.points).beats(base)
    assert not TrialResults(base.position - 1, base.points - 0.2).beats(base)


def test_a_car_is_not_called_in_for_position_behind_its_team_mate(bundles):
    race = Race(bundles("monaco-gen4"), ["2", "3"])
    for fact in crossings(13):
        race.tell(*facts_from(fact | {"at_s": fact["at_s"] + 3.3 * fact["lap"]}))
    race.tell(*facts_from({"kind": "reading", "car": "2", "lap": 13, "changes": {"boost_on": 17}}))
    assert not race.advice("3").call.boost_kwh
    job = race.ranking_job("3")
    stop = next(n for n, tried in enumerate(job.ranking.tried) if tried.option.boost_kwh)
    won = job.ranking.tried[stop]._replace(finishes=TrialResults(*np.full((2, 2), [[1.0], [43.0]])))
    rest = [t._replace(finishes=TrialResults(*np.full((2, 2), 5.0))) for t in job.ranking.tried]
    rest[stop] = won
    job.__dict__["ranking"] = job.ranking._replace(tried=tuple(rest), best=stop)
    assert race.issue("3").call.boost_kwh

    with_stop = race.advice("2").as_issued(False)
    race.tell(replace(with_stop, boost=(14, 4.05)))
    advice = race.issue("3")
    assert not advice.call.boost_kwh and advice.plan.feasible
    stops = [option for option in advice.options.ranked if option.boost_kwh]
    assert {option_reason(option) for option in stops} == {"our other car pits on this lap"}

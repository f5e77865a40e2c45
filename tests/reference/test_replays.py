"""Whole races, replayed and compared with the calls that are stored beside them.

After a change that is meant to move a call, renew them, and say why in the commit:

    python installer/bootstrap.py test tests/reference --renew
"""

from itertools import zip_longest
from pathlib import Path

import pytest

from liftcoast import api

RACES = sorted(Path(__file__).with_name("races").glob("*.csv"))
WITHIN = {"epl_kwh": 0.003, "q_mode": 0.05}
"""The networks compute in float32, whose last digits differ between processors."""


def figures(said):
    call = said["call"] or {}
    found = {
        "lap": said["lap"],
        "to_go": said["laps_to_go"],
        "covered": said["laps_planned"],
        "deducted_kwh": said["energy_deducted_kwh"] + said["pending_deduction_kwh"],
        "epl_kwh": call and f"{call['epl_kwh']:.3f}",
        "q_mode": call and f"{call['q_mode']:.2f}",
        "attack": call.get("attack_s") or call.get("attack"),
        "boost_kwh": call.get("boost_kwh"),
        "infeasible": not said["feasible"],
        "warnings": len(said["warnings"]),
    }
    return " ".join(f"{name}={value}" for name, value in found.items() if value)


def same(name, was, now):
    if was and now and name in WITHIN:
        return abs(float(was) - float(now)) <= WITHIN[name]
    return was == now


def differences(stored, fresh):
    for row, lines in enumerate(zip_longest(stored, fresh, fillvalue=""), 1):
        was, now = (dict(pair.split("=") for pair in line.split()) for line in lines)
        moved = [
            f"{name} {was.get(name, 'none')} -> {now.get(name, 'none')}"
            for name in was | now
            if not same(name, was.get(name), now.get(name))
        ]
        if moved:
            yield f"row {row}, after lap {(was | now)['lap']}: {', '.join(moved)}"


@pytest.mark.parametrize("race", RACES, ids=lambda path: path.stem)
def test_the_calls_are_the_stored_ones(race, request):
    fresh = [figures(said) for said in api.replay(race, race.stem.partition("_")[0])]
    stored = race.with_suffix(".calls")
    if request.config.getoption("--renew"):
        stored.write_text("\n".join(fresh) + "\n", newline="\n")
    if moved := list(differences(stored.read_text().splitlines(), fresh)):
        pytest.fail("\n".join([f"{race.name} is called differently:", *moved]), pytrace=False)


def test_a_moved_call_is_named_and_a_last_digit_is_not():
    stored = ["lap=1 epl_kwh=1.500 attack=240.0", "lap=2 epl_kwh=1.500"]
    fresh = ["lap=1 epl_kwh=1.520", "lap=2 epl_kwh=1.501"]
    assert list(differences(stored, fresh)) == [
        "row 1, after lap 1: epl_kwh 1.500 -> 1.520, attack 240.0 -> none"
    ]

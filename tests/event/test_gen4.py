import pytest

from liftcoast.event.event import read_event


@pytest.mark.parametrize(
    ("file", "attack_minutes", "cap_minutes"),
    [
        ("resources/templates/gen4.toml", 8, 75),
        ("resources/templates/gen4-sprint.toml", 6, 60),
        ("models/monaco-gen4/event.toml", 8, 75),
    ],
)
def test_gen4_is_as_the_regulations_have_it(root, file, attack_minutes, cap_minutes):
    event = read_event(root / file)
    attack = event.rules.attack
    assert {sum(split) for split in attack.splits_s} == {60 * attack_minutes}
    assert attack.may_overrun_flag and event.rules.time_cap_s == 60 * cap_minutes
    assert (event.car.mass_kg, event.source_of("car.mass_kg").basis) == (1046, "unverified")
    assert event.source_of("rules.min_lap_kwh").basis == "estimated"

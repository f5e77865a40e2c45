import pytest

from liftcoast.errors import InputError
from liftcoast.event.event import read_event


@pytest.fixture
def text(root):
    return (root / "resources/events/marrakesh-paper.toml").read_text("utf-8")


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("mass_kg =", "mas_kg =", "car.*unknown field `mas_kg`"),
        ("laps = 34", "laps = 0", "rules.laps.*>= 1"),
        ("energy_kwh = 52.0", "energy_kwh = nan", "rules.energy_kwh"),
        ("mass_kg = 900.0", 'mass_kg = "heavy"', "car.mass_kg.*got `str`"),
        ("epl_kwh = [1.2, 2.2]", "epl_kwh = [2.2, 1.2]", "epl_kwh runs from low to high"),
        ("format = 1", "format = 2", "format 2.*upgrade"),
        ("mass_kg = 900.0", "mass_kg = 900,0", "line"),
    ],
)
def test_a_bad_field_is_named(text, write, old, new, named):
    with pytest.raises(InputError, match=named):
        read_event(write(text.replace(old, new, 1), "event.toml"))


def test_a_file_saved_by_notepad_reads_the_same(text, write, paper):
    assert read_event(write("\ufeff" + text.replace("\n", "\r\n"), "event.toml")) == paper.event


def test_an_edit_that_the_lap_model_cannot_follow_is_refused(paper):
    with pytest.raises(InputError, match=r"built into the bundle.*retrain"):
        paper.event.rules.edited({"attack_power_kw": 235})


def test_another_number_of_timed_attacks_shares_the_same_total(bundles):
    attack = bundles("marrakesh-2020").event.rules.edited({"attack.count": 3}).attack
    assert attack.splits_s == ((160, 160, 160),)

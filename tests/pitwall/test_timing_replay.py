import pytest
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.lap_csv import read_lap_log

from liftcoast.errors import InputError
from liftcoast.feeds.timing import read_timing
from liftcoast.pitwall.replay import replay, with_timing


@pytest.mark.parametrize(
    ("text", "said"),
    [("lap,energy_pct\n1,0.97\n", "as fractions"), ("format,lap,energy_kwh\n99,1,50\n", "upgrade")],
)
def test_a_lap_log_in_doubt_says_why(write, text, said):
    with pytest.raises(InputError, match=said):
        read_lap_log(write(text))


def test_timing_gives_the_leaders_clock_less_stoppages_and_a_cars_attacks(root, bundles):
    timing = read_timing(root / "docs/examples/lap_analysis.csv")
    bundle = bundles("marrakesh-2020")
    entries = with_timing(
        [Entry(lap=lap, energy_kwh=52 - 1.4 * lap) for lap in range(1, 9)],
        timing,
        "7",
        bundle.event.rules,
    )
    assert [entry.lap for entry in entries if entry.attack] == [4]
    assert (entries[1].leader_clock, entries[1].lap_time, entries[5].flag) == (171.0, 83.1, "red")
    assert list(replay(bundle, entries))[-1].situation.clocks.now_s == pytest.approx(
        419 + 130 + 88 + 83
    )

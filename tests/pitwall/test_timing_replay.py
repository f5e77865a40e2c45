"""Lap logs as people write them, replayed with and without the timekeeper's laps."""

import pytest

from liftcoast.errors import InputError
from liftcoast.feeds.lap_log import read_lap_log
from liftcoast.feeds.timing import read_timing
from liftcoast.pitwall.replay import Replay, read_past_race


@pytest.mark.parametrize(
    ("text", "said"),
    [("lap,energy_pct\n1,0.97\n", "as fractions"), ("format,lap,energy_kwh\n99,1,50\n", "upgrade")],
)
def test_a_lap_log_in_doubt_says_why(write, text, said):
    with pytest.raises(InputError, match=said):
        read_lap_log(write(text))


def test_timing_gives_the_leaders_clock_less_stoppages_and_a_cars_attacks(root, write):
    log = write("lap,energy_kwh\n" + "".join(f"{n},{52 - 1.4 * n:.1f}\n" for n in range(1, 9)))
    timing = read_timing(root / "docs/examples/lap_analysis.csv")
    *_, last = Replay(read_past_race(log, "marrakesh-2020").with_timing(timing, "7"))
    second = last.history[2].report
    assert [attack.lap for attack in last.situation.attacks.taken if attack.basis != "assumed"] == [
        4
    ]
    assert (second.leader_clock, second.lap_time) == (171.0, 83.1)
    assert [lap for lap in range(1, 9) if last.situation.clock.is_stoppage(lap)] == [6]

"""Lap logs as people write them, replayed with and without the timekeeper's laps."""

import datetime

import openpyxl
import pytest

from liftcoast import api
from liftcoast.cli import main
from liftcoast.errors import InputError
from liftcoast.feeds.lap_log import read_lap_log
from liftcoast.feeds.timing import read_timing
from liftcoast.pitwall.past_race import read_past_race
from liftcoast.pitwall.replay import Replay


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


HEADINGS = ["Lap", "Energy (%)", "Track status", "SC time"]
LAPS = [[1, 97, "Green", ""], [2, 96, "Safety car", ""], [3, 95, "SC", "3:25"], [4, 92, "", ""]]


def as_text(tmp_path, separator, encoding):
    text = "".join(separator.join(map(str, row)) + "\r\n" for row in (HEADINGS, *LAPS))
    (path := tmp_path / "laps.txt").write_bytes(text.encode(encoding))
    return path


def as_workbook(tmp_path, length, number_format):
    """With the cells that Excel makes of `97%` and of `3:25`."""
    book = openpyxl.Workbook()
    book.active.append(HEADINGS)
    for lap, percent, flag, ended in LAPS:
        book.active.append([lap, percent / 100, flag, length if ended else None])
        book.active.cell(lap + 1, 2).number_format = "0%"
        book.active.cell(lap + 1, 4).number_format = number_format
    book.save(path := tmp_path / "laps.xlsx")
    return path


@pytest.mark.parametrize(
    ("save", "how"),
    [
        (as_text, ("\t", "utf-16")),
        (as_text, (";", "utf-8-sig")),
        (as_workbook, (datetime.time(3, 25), "h:mm")),
        (as_workbook, (datetime.time(0, 3, 25), "mm:ss")),
    ],
)
def test_a_spreadsheets_lap_log_is_the_plain_one(tmp_path, write, command, save, how):
    plain = write("lap,energy_pct,flag,neutral_time\n1,97,,\n2,96,sc,\n3,95,sc,205\n4,92,,\n")
    calls = command.json("replay", save(tmp_path, *how), "--event", "marrakesh-2020")
    assert calls == api.replay(plain, "marrakesh-2020") and calls[-1]["energy_deducted_kwh"] == 3


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lap,energy_kwh,Race state\n1,50,sc\n", "not read: 'Race state'"),
        ("lap,energy_kwh\n", "no laps"),
    ],
)
def test_what_a_lap_log_does_not_give_is_named(write, capsys, text, said):
    assert main(["replay", str(write(text)), "--event", "marrakesh-2020"]) == 0
    assert said in capsys.readouterr().err


def test_a_lap_given_again_replaces_the_earlier_row_whole(write):
    header = "lap,energy_kwh,flag,changes\n"
    wrong, right = '1,50.1,sc,"{""reserve_kwh"": 2}"\n', "1,50.3,,\n"
    edited, plain = (
        api.replay(write(header + rows), "marrakesh-2020")[-1] for rows in (wrong + right, right)
    )
    assert edited == plain


def test_options_overrule_the_grid_of_a_log(write, command):
    rows = (
        'lap,energy_kwh,ambient_c,battery_c,changes\n0,,{},{},"{{""reserve_kwh"": {}}}"\n1,50.3\n'
    )
    options = ("--event", "marrakesh-paper", "--ambient", 35, "--battery", 30, "--reserve", 1)
    overruled = command.json("replay", write(rows.format(20, 20, 0)), *options)
    assert overruled == api.replay(write(rows.format(35, 30, 1)), "marrakesh-paper")
    assert overruled != api.replay(write(rows.format(20, 20, 1)), "marrakesh-paper")

import openpyxl
import pytest

from liftcoast.analysis.practice import fit_ambient, fit_pace, fit_timing, steady_laps_s
from liftcoast.errors import InputError
from liftcoast.feeds.timing import read_air_temperatures_c, read_timing
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.lap_csv import read_lap_log
from liftcoast.pitwall.replay import replay, with_timing

ENTRIES = [Entry(lap=1, energy_kwh=50.5, lap_time=81.5), Entry(lap=2, energy_kwh=50.0, flag="sc")]


@pytest.mark.parametrize(
    "text",
    [
        "lap,energy_kwh,lap_time,flag\n1,50.5,81.5,green\n2,50,,sc\n",
        "\ufeffLap;Energy (kWh);Lap time;FLAG;\r\n1;50,5;1:21,5;Green;\r\n;;;;\r\n2;50;-;Safety Car;\r\n",
        "Race 4, car 7\n\nflag\tlap\tenergy_kwh\tlap_time\tremark\n\t1\t50.5\t81.5\tok\nSC\t2.0\t50\n",
        'sep=,\nlap, energy_kwh, lap_time, flag\n"1", "50,5", "81,5",\n2,50,,sc',
        "lap,energy_kwh,lap_time,flag\n,[kWh],s,\n# a note\n1,50.5 kWh,81.5 s,\n2,50,,sc\n",
        "São Paulo at 30 °C\nlap,energy_kwh,lap_time,flag\n1,50.5,81.5,\n2,50,,sc\n".encode(
            "cp1252"
        ),
    ],
)
def test_a_table_as_people_save_it(write, text):
    assert read_lap_log(write(text))[1] == ENTRIES


def test_a_workbook_with_a_cover_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (
        ["Lap", "Energy kWh", "Lap time", "Flag"],
        [1, 50.5, "1:21.5"],
        [2, 50, None, "sc"],
    ):
        sheet.append(row)
    book.save(tmp_path / "log.xlsx")
    assert read_lap_log(tmp_path / "log.xlsx")[1] == ENTRIES


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lap,energy_kwh\n1,50,5\n", "line 2: more cells"),
        ("lap,energy_kwh,batery_c\n1,50,30\n", "rename it, to battery_c"),
        ("lap,lap,energy_kwh\n", "two columns for lap"),
        ("lap,energy\n1,50\n", "no header row with energy_kwh or energy_pct"),
        ("lap,energy_kwh\n\n1,fifty\n", "line 3: energy_kwh is 'fifty'"),
        ("lap,energy_kwh\n#REF!,50\n", "line 2: lap is '#REF!'"),
        ("lap,energy_kwh\n,Wh\n1,50\n", "line 2: lap is empty"),
        ("lap,energy_pct\n1,0.97\n", "as fractions"),
        ("format,lap,energy_kwh\n2,1,50\n", "upgrade"),
        ("lap,energy_kwh\n" + "1,50\n" * 2001, "more than the 2,000 rows"),
        ("x" * 2_000_001, "larger than the limit"),
    ],
    ids=range(11),
)
def test_what_is_ambiguous_or_too_large_says_why(write, text, said):
    with pytest.raises(InputError, match=said):
        read_lap_log(write(text))


@pytest.fixture
def timing(root):
    return read_timing(root / "docs/examples/lap_analysis.csv")


def test_pace_comes_from_steady_laps_alone(timing, bundles):
    laps_s = steady_laps_s(timing, "7")
    assert laps_s == {2: 83.1, 3: 83.3, 8: 83.2}
    bundle = bundles("marrakesh-2020")
    model_s = bundle.surrogate(1.5, 1, 0, 30, 30, 30).lap_time_s
    assert fit_pace(bundle, laps_s, 1.5).figures["pace_s"] == pytest.approx(
        83.2 - model_s, abs=1e-3
    )


def test_timing_gives_the_leaders_clock_less_stoppages_and_a_cars_attacks(timing, bundles):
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


def test_ambient_is_the_median_reading(root):
    assert fit_ambient(read_air_temperatures_c(root / "docs/examples/weather.csv")).figures == {
        "ambient_c": 27.4
    }


def test_every_real_timing_file_loads(reference_data, bundles):
    folder = reference_data / "timing"
    assert 14 < min(read_air_temperatures_c(folder / "marrakesh_2018_weather.CSV")) < 16
    sessions = {
        path.stem: read_timing(path) for path in folder.iterdir() if "weather" not in path.name
    }
    assert len(sessions) == 4 and all(steady_laps_s(timing, None) for timing in sessions.values())
    assert sessions["marrakesh_2019_super_pole"].laps_of("2")[2].lap_time_s == 77.489
    pole = fit_timing(bundles("marrakesh-2020"), sessions["marrakesh_2019_super_pole"], "2", None)
    assert "2.20 kWh in power mode 3" in pole.residuals[0].name
    assert any(lap.in_attack for lap in sessions["tokyo_2025_race"].laps_of("1").values())

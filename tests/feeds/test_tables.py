import re
from datetime import time, timedelta
from zipfile import ZipFile

import openpyxl
import pytest
import xlsxwriter

from liftcoast.errors import InputError
from liftcoast.feeds.table import Layout, read_table
from liftcoast.feeds.values import parse_quantity

LAYOUT = Layout(
    "test table",
    dict.fromkeys(["lap", "energy_kwh", "energy_pct", "battery_c", "lap_time", "flag"], ()),
    required=[("lap",), ("energy_kwh", "energy_pct")],
    most_rows=2000,
    most_bytes=2_000_000,
    passed_over=["driver_name"],
)
TWO_LAPS = {"lap": [1, 2], "energy_kwh": [50.5, 50], "lap_time": [81.5, None]}
TABBED = "lap\tenergy_kwh\tlap_time\r\n1\t50,5\t1:21,5\r\n2\t50\t\r\n"


def figures(path):
    table = read_table(path, LAYOUT)
    return {name: table.get(name, parse_quantity) for name in table.columns if name != "flag"}


@pytest.fixture
def workbook(tmp_path):
    """Writes rows of values, or of values with their number formats, behind a cover sheet."""

    def write_workbook(*rows):
        book = openpyxl.Workbook()
        book.active.append(["Notes"])
        sheet = book.create_sheet()
        for line, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, shown = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(line, column, value).number_format = shown
        book.save(tmp_path / "log.xlsx")
        return tmp_path / "log.xlsx"

    return write_workbook


def edit_sheet(path, pattern, replacement, part="xl/worksheets/sheet2.xml"):
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part], count = re.subn(pattern, replacement, parts[part])
    assert count
    with ZipFile(path, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "lap,energy_kwh,lap_time,flag\n1,50.5,81.5,green\n2,50,,sc\n",
        "\ufeffLap;Energy (kWh);Lap time;FLAG;\r\n1;50,5;1:21,5;Green;\r\n;;;;\r\n2;50;-;Safety Car;\r\n",
        "Race 4, car 7\n\nflag\tlap\tenergy_kwh\tlap_time\tremark\n\t1\t50.5\t81.5\tok\nSC\t2.0\t50\n",
        'sep=,\nlap, energy_kwh, lap_time, flag\n"1", "50,5", "81,5",\n2,50,,sc',
        "lap,energy_kwh,lap_time,flag\n,[kWh],s,\n# a note\n1,50.5 kWh,81.5 s,\n2,50,,sc\n",
        "São Paulo at 30 °C\nlap,energy_kwh,lap_time\n1,50.5,81.5\n2,50,\n".encode("cp1252"),
        f"\ufeff{TABBED}".encode("utf-16-le"),
        f"\ufeff{TABBED}".encode("utf-16-be"),
    ],
    ids=range(8),
)
def test_a_table_as_people_save_it(write, text):
    assert figures(write(text)) == TWO_LAPS


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lap,energy_kwh\n1,50,5\n", "line 2: more cells"),
        ("lap,energy_kwh,batery_c\n1,50,30\n", "rename it, to battery_c"),
        ("lap,lap,energy_kwh\n", "two columns for lap"),
        ("lap,energy\n1,50\n", "no header row with energy_kwh or energy_pct"),
        ("lap,energy_kwh\n\n1,50\n2,fifty\n", "line 4: energy_kwh is 'fifty'"),
        ("lap,energy_kwh\n#REF!,50\n", "line 2: lap is '#REF!'"),
        ("lap,energy_kwh,lap_time\n1,50,03:25:00\n", "line 2: lap_time .* as 205 or 12300"),
        ("lap,energy_kwh\n" + "1,50\n" * 2001, "more than the 2,000 rows"),
        ("x" * 2_000_001, "larger than the limit"),
    ],
    ids=range(9),
)
def test_what_is_ambiguous_or_too_large_says_why(write, text, said):
    with pytest.raises(InputError, match=said):
        figures(write(text))


def test_an_empty_cell_that_is_needed_is_named(write):
    table = read_table(write("lap,energy_kwh\n,Wh\n1,50\n"), LAYOUT)
    with pytest.raises(InputError, match="line 2: lap is empty"):
        table.need("lap", parse_quantity)


@pytest.mark.parametrize(
    ("text", "unread"),
    [
        ("lap,Tyres,energy_kwh,Gap ahead\n1,new,50,\n", ("Tyres", "Gap ahead")),
        ("lap,,energy_kwh\n1,sc,50\n", ("column 2",)),
        (",lap,energy_kwh,DRIVER NAME,\n,1,50,A,\n", ()),
    ],
)
def test_a_column_that_is_not_read_is_named(write, text, unread):
    table = read_table(write(text), LAYOUT)
    assert table.unread == unread
    assert len(table.warnings) == bool(unread)
    assert all(name in table.warnings[0] for name in unread)


def test_a_states_file_names_its_unread_columns_on_standard_error(write, capsys):
    from liftcoast.cli import main

    states = write("laps_left,energy_kwh,battery_c,ambient_c,attacks_left,tow\n2,3,50,25,0,3\n")
    assert main(["plan", "--states", str(states), "--json"]) == 0
    out, err = capsys.readouterr()
    assert "not read: 'tow'" in err and out.startswith("{")


def test_a_workbook_with_a_cover_sheet_and_a_stale_size(workbook):
    path = workbook(["Lap", "Energy kWh", "Lap time"], [1, 50.5, "1:21.5"], [2, 50])
    assert figures(path) == TWO_LAPS
    assert (
        figures(edit_sheet(path, rb'<dimension ref="[^"]*"', b'<dimension ref="A1:B2"')) == TWO_LAPS
    )


@pytest.mark.parametrize(
    "cell", [(0.605, "0.0%"), (0.605, "0 %"), (60.5, '0.0"%"'), (60.5, r"0.0\ \%"), 60.5]
)
def test_a_percentage_is_what_its_cell_shows(workbook, cell):
    assert figures(workbook(["lap", "Energy %"], [13, cell]))["energy_pct"] == [60.5]


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ((time(3, 25), "h:mm"), 205),
        ((time(0, 45), "hh:mm"), 45),
        ((timedelta(hours=45, minutes=10), "[h]:mm:ss"), 2710),
        ((timedelta(hours=25, minutes=10), "h:mm"), 1510),
        ((time(0, 1, 28, 900_000), "mm:ss.0"), 88.9),
        ((time(0, 25), "mm:ss.0"), 1500),
        ((time(1, 2, 3), "h:mm"), 3723),
        ((timedelta(seconds=4000.5), "[mm]:ss.000"), 4000.5),
    ],
)
def test_a_time_is_what_was_typed(workbook, cell, seconds):
    path = workbook(["lap", "energy_kwh", "lap_time"], [1, 50, cell])
    assert figures(path)["lap_time"] == [pytest.approx(seconds)]


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ([50, (time(3, 25), "h:mm:ss")], "line 2: lap_time is '3:25:00'"),
        ([50, (45413, "d-mmm")], "line 2: lap_time is '2024-05-01"),
        ([(0.605, "0%"), 81], "line 2: energy_kwh is '60.5%'"),
        (["=52-1.5", 81], "line 2: energy_kwh is a formula that was never calculated"),
    ],
)
def test_a_cell_in_doubt_is_refused_by_name(workbook, cells, said):
    with pytest.raises(InputError, match=said):
        figures(workbook(["lap", "energy_kwh", "lap_time"], [1, *cells]))


def test_a_formula_gives_its_stored_result_but_not_a_writers_placeholder(tmp_path):
    def written(*result):
        with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["lap", "energy_kwh"])
            sheet.write(1, 0, 1)
            sheet.write_formula(1, 1, "=52-1.5", None, *result)
        return tmp_path / "log.xlsx"

    assert figures(written(50.5))["energy_kwh"] == [50.5]
    with pytest.raises(InputError, match="never calculated"):
        figures(written())
    calculated = edit_sheet(written(0), b' fullCalcOnLoad="1"', b"", "xl/workbook.xml")
    assert figures(calculated)["energy_kwh"] == [0]


@pytest.mark.parametrize("damage", [(b"</sheetData>.*", b""), (b"<v>50</v>", b"<v>5o</v>")])
def test_a_damaged_workbook_is_refused(workbook, damage):
    with pytest.raises(InputError, match="not a readable workbook"):
        figures(edit_sheet(workbook(["lap", "energy_kwh"], [1, 50]), *damage))

import pytest
from hypothesis import given
from hypothesis import strategies as st

from liftcoast.errors import InputError
from liftcoast.feeds.values import parse_car, parse_number, parse_range, parse_seconds
from liftcoast.reports.words import clock


@pytest.mark.parametrize("text", ["31,45", "31.45", " 31.45 kWh", "+31,450", "3.145E+01"])
def test_a_number_in_any_locale(text):
    assert parse_number(text, "energy", "kWh") == 31.45


@pytest.mark.parametrize(
    "text", ["1,234.5", "1.234,5", "1 234,5", "1'234.5", "20:34.5", "0:20:34,500"]
)
def test_long_times(text):
    assert parse_seconds(text, "clock") == 1234.5


def test_lap_times():
    assert [parse_seconds(text, "lap") for text in ("1:21.000", "1:21.5", "81,5")] == [
        81.0,
        81.5,
        81.5,
    ]
    assert clock(119.9996) == "2:00.000"


@pytest.mark.parametrize(
    "text", ["", "nan", "inf", "1e999", "1.2.3", "1_000", "50%", "1:75", "abc"]
)
def test_what_is_not_a_figure_is_refused_by_name(text):
    with pytest.raises(InputError, match="lap_time"):
        parse_seconds(text, "lap_time")


@given(st.integers(0, 7_000_000))
def test_a_printed_time_reads_back(milliseconds):
    assert parse_seconds(clock(milliseconds / 1000), "time") == pytest.approx(milliseconds / 1000)


def test_a_range_includes_its_end_and_has_a_limit():
    assert parse_range("20:20.3:0.1", "ambient") == (20, 20.1, 20.2, 20.3)
    with pytest.raises(InputError, match="up to 500"):
        parse_range("0:40:1e-9", "ambient")


@pytest.mark.parametrize(
    ("text", "car"), [("007", "007"), ("# 7", "7"), ("7,0", "7"), ("3E+00", "3"), ("12X", "12X")]
)
def test_a_cars_number(text, car):
    assert parse_car(text) == car


@pytest.mark.parametrize("text", ["NaN", "", "7.5", "-7", "#REF!"])
def test_what_is_no_cars_number_is_refused(text):
    with pytest.raises(InputError, match="a car's number"):
        parse_car(text)

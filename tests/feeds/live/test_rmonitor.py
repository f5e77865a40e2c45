"""RMonitor over TCP, with the faults that timing feeds have."""

import csv
import random
from itertools import pairwise

import pytest

from liftcoast.estimation.rejoin import rejoin
from liftcoast.facts.field import CarName, Session
from liftcoast.facts.timing import ClockShown, Crossing, FlagShown, Penalty, Ruling
from liftcoast.feeds.live.rmonitor import RMonitor

RUN = '$B,5,"Race 1"\r\n'


def of(kind, facts):
    return [fact for fact in facts if isinstance(fact, kind)]


@pytest.fixture
def client(server, connect):
    return connect(server.address)


def test_the_last_minute_comes_again_after_a_reconnect(server, client, rm):
    server.send(RUN, rm.laps(1, 5))
    client.after(server)
    server.drop()
    server.send('$I,"12:06:45.000","12 jan 27"\r\n', RUN, rm.laps(4, 4))
    assert client.after(server).order == [("7", 5), ("8", 5), ("9", 5)]
    assert client.link.status.state == "stale"
    server.send(rm.laps(5, 6))
    assert client.after(server).order == [("7", 6), ("8", 6), ("9", 6)]
    assert len(of(Crossing, client.told)) == 18
    assert (server.connections, server.received) == (2, b"")


def test_a_link_that_reconnects_and_stays_silent_is_stale(server, client, rm, monkeypatch):
    server.send(rm.laps(1, 2))
    assert client.after(server).link.status.state == "live"
    server.drop()
    client.until(lambda c: server.connections == 2 and c.link.status.state == "stale")
    client.until(lambda c: c.link.status.silent_s > 0.2)
    server.send(rm.beat(170))
    client.until(lambda c: c.link.status.state == "live")
    monkeypatch.setattr(RMonitor, "stale_after_s", 0.1)
    assert client.until(lambda c: c.link.status.state == "stale").link.status.silent_s > 0.1


def test_garbage_does_not_keep_a_link_live(server, client):
    server.send("<html>\r\n")
    assert client.after(server).link.status.state == "stale"


def test_a_server_that_is_gone_is_down_and_says_why(server, client):
    server.send()
    server.close()
    server.drop()
    client.until(lambda c: "No link to 127.0.0.1" in c.link.status.reason)
    assert client.link.status.state == "down"


@pytest.mark.parametrize("records", ["both", "passings", "results"])
def test_late_laps_take_their_places(server, client, rm, records):
    late = {
        "both": lambda lap: rm.lap(1, "7", lap, 80 * lap),
        "passings": lambda lap: rm.passing("7", 80, 80 * lap),
        "results": lambda lap: rm.result(1, "7", lap, 80 * lap),
    }[records]
    server.send(rm.laps(1, 11, ["7"]), late(14), late(12), late(13))
    laps = client.after(server).field.car("7").laps
    assert laps.times_s == dict.fromkeys(range(1, 15), 80)


def test_two_laps_of_the_same_time_are_two_laps(server, client, rm):
    server.send(rm.beat(1), rm.lap(1, "7", 1, 81.234, 81.234), rm.lap(1, "7", 2, 162.468, 81.234))
    assert client.after(server).order == [("7", 2)]


def test_a_lap_counter_that_ticks_early_makes_no_false_leader(server, client, rm):
    server.send(rm.laps(1, 3))
    before = [(car.car, car.laps.done, car.gap_s) for car in client.after(server).field.cars]
    server.send(rm.result(1, "8", 4, 241), rm.result(2, "7", 3, 240))
    assert [
        (car.car, car.laps.done, car.gap_s) for car in client.after(server).field.cars
    ] == before
    server.send(rm.lap(1, "8", 4, 319.5, 78.5), rm.lap(2, "7", 4, 320))
    gaps = [(car.car, car.gap_s) for car in client.after(server).field.cars]
    assert gaps == [("8", 0), ("7", 0.5), ("9", 2)]


def test_the_official_order_overrules_the_crossings(server, client, rm):
    server.send(rm.laps(1, 3), rm.result(1, "8", 3, 241), rm.result(2, "7", 3, 240))
    places = [(car.car, car.position, car.road_position) for car in client.after(server).field.cars]
    assert places == [("8", 1, 2), ("7", 2, 1), ("9", 3, 3)]


def test_a_car_that_stops_on_its_last_lap_ranks_by_its_laps(server, client, rm):
    server.send(rm.laps(1, 4), rm.laps(5, 5, ["8", "9"]), rm.result(3, "7", 4, 320))
    server.send(rm.beat(402, "Finish"))
    assert client.after(server).order == [("8", 5), ("9", 5), ("7", 4)]


def test_a_penalty_moves_the_classified_gap_and_not_the_road(server, client, rm):
    server.send(rm.laps(1, 3))
    client.after(server).facts.add(Penalty(car="7", lap=3, time_s=5))
    cars = [(car.car, car.gap_s, car.classified_gap_s) for car in client.field.cars]
    assert cars == [("7", 0, 4), ("8", 1, 0), ("9", 2, 1)]


def test_a_lapped_car_is_still_traffic(server, client, rm):
    server.send(rm.laps(1, 4, ["7", "8"]), rm.lap(3, "9", 3, 321.5))
    field = client.after(server).field
    assert (field.car("9").laps_down, field.car("9").gap_s) == (1, 81.5)
    assert rejoin(field, "7", 2.0) == (2, 2.0, "9", 0.5)


NEXT_SESSIONS = {
    "a new run": lambda rm: '$B,6,"Race 2"\r\n',
    "a wiped board": lambda rm: '$I,"12:10:00.000","12 jan 27"\r\n',
    "a pause": lambda rm: rm.beat(0, "      "),
}


@pytest.mark.parametrize("change", NEXT_SESSIONS)
def test_nothing_of_the_next_session_enters(server, client, rm, change):
    server.send(RUN, rm.laps(1, 3))
    told = list(client.after(server).told)
    server.send(NEXT_SESSIONS[change](rm), rm.result(1, "9", 0, 0))
    server.send(rm.laps(1, 6, ["9", "4"], start_s=45_000))
    assert client.after(server).told == told
    assert client.link.status.state == "stale" and "moved on" in client.link.status.reason


@pytest.mark.parametrize("other_start_s", [50_000, 40_000], ids=["later", "the next morning"])
@pytest.mark.parametrize("run", [RUN, ""])
def test_a_reopened_race_knows_its_session(server, client, connect, rm, run, other_start_s):
    server.send(run, rm.laps(1, 3))
    known = client.after(server).told
    client.link.close()
    server.drop()
    other = connect(server.address, known)
    server.send(rm.result(1, "9", 9, 722), run, rm.laps(10, 10, start_s=other_start_s))
    assert other.after(server).told == []
    server.drop()
    server.send(run, rm.laps(5, 5))
    assert other.after(server).order == [("7", 5), ("8", 5), ("9", 5)]
    assert not of(FlagShown, other.told) and not of(Session, other.told)


def test_what_was_missed_before_lap_15_is_unknown(server, client, rm):
    server.send(
        rm.result(1, "7", 15, 1200), rm.result(2, "8", 15, 1201), rm.result(3, "9", 13, 1190)
    )
    server.send(rm.beat(1205))
    field = client.after(server).field
    assert [(car.gap_s, car.laps_down) for car in field.cars] == [(0, 0), (1, 0), (None, 1)]
    assert {(car.laps.pace_s, car.attacks.left) for car in field.cars} == {(None, None)}


def test_the_session_that_ended_before_the_race_is_not_the_race(server, client, rm):
    server.send('$B,4,"Support race"\r\n$A,"7","7",1,"Other","Car","",1\r\n')
    server.send(rm.result(1, "3", 20, 1800), rm.beat(1900, "Finish"), rm.lap(1, "3", 21, 1901))
    assert client.after(server).told == []
    server.send(RUN, rm.result(1, "8", 0, 0), rm.result(2, "7", 0, 0), rm.beat(0, "      "))
    assert client.after(server).order == [("8", 0), ("7", 0)]
    server.send(rm.laps(1, 1))
    assert client.after(server).order == [("7", 1), ("8", 1), ("9", 1)]


def test_laps_to_the_grid_and_another_runs_entry_stay_out(server, client, rm):
    idle = rm.beat(0, "      ")
    server.send(
        '$B,4,"Parade"\r\n', rm.result(1, "3", 0, 0), idle, rm.lap(1, "3", 1, 200, 200), idle
    )
    server.send(RUN, rm.laps(1, 1))
    assert client.after(server).order == [("7", 1), ("8", 1), ("9", 1)]


def test_a_cut_character_is_joined_and_garbage_is_counted(server, client, rm):
    line = '$A,"1234BE","007",52474,"Équipe","\x1b[2J<b>Ünique</b>","",1\r\n'.encode()
    server.send(rm.beat(1), line[:26])
    client.until(lambda c: c.told)
    server.send(line[26:], b"\xff\x00 noise\r\n", '$G,x,"7"\r\n', rm.lap(1, "1234BE", 1, 80))
    assert line[25:27] == "É".encode()
    assert client.after(server).facts.get(CarName, "007").name == "Équipe [2J<b>Ünique</b>"
    assert (client.order, client.bad_lines) == ([("007", 1)], 2)


def test_a_line_that_never_ends_drops_the_link(server, client, rm):
    server.send(rm.laps(1, 1), b"x" * 64_001)
    client.until(lambda c: server.connections == 2)
    assert "64,000 bytes" in client.link._adapter.last_complaint
    server.drop()
    server.send(rm.laps(2, 2))
    assert client.after(server).order == [("7", 2), ("8", 2), ("9", 2)]


def test_a_registration_that_is_another_cars_number_is_put_right(server, client, rm):
    server.send(
        rm.laps(1, 2, ["1", "2"]), '$A,"1","2",1,"","","",1\r\n$A,"2","94",2,"","","",1\r\n'
    )
    assert client.after(server).order == [("2", 2), ("94", 2)]
    assert [car.gap_s for car in client.field.cars] == [0, 1]


def test_a_crossing_is_corrected_or_struck_out(server, client, rm):
    server.send(rm.laps(1, 2), '$COR,"8","8",2,"00:02:41.012","+00:00:00.012"\r\n')
    server.send(rm.lap(1, "7", 3, 163, 3), rm.result(1, "7", 2, 160))
    assert client.after(server).order == [("7", 2), ("8", 2), ("9", 2)]
    assert client.field.car("8").gap_s == pytest.approx(1.012)


def test_cars_beyond_the_limit_are_bad_lines(rm):
    adapter = RMonitor()
    facts = adapter.receive(rm.laps(1, 1, [str(n) for n in range(110)]).encode())
    assert (len(of(Crossing, facts)), adapter.bad_lines) == (100, 20)


def test_flags_and_the_clock_are_told_sparingly(rm):
    flags = ["Green "] * 100 + ["Yellow"] * 50 + ["Red   "] * 100 + ["Purple"] * 5
    beats = [rm.beat(s, flag, remaining_s=2700 - min(s, 150)) for s, flag in enumerate(flags[:250])]
    beats += [rm.beat(s, flags[s], remaining_s=2800 - s) for s in range(250, 255)]
    facts = RMonitor().receive("".join(beats).encode())
    assert [(f.flag, f.at_s, f.spelled) for f in of(FlagShown, facts)] == [
        *[("green", 0, ""), ("fcy", 100, ""), ("red", 150, ""), ("unknown", 250, "Purple")]
    ]
    assert [clock.at_s for clock in of(ClockShown, facts)] == [0, 60, 100, 150, 210, 250]


def test_laps_to_go_give_the_length_without_a_blip(rm):
    def beats(first_s, count, to_go):
        return "".join(rm.beat(s, laps=to_go) for s in range(first_s, first_s + count))

    stream = beats(0, 80, 30) + beats(80, 1, 29) + rm.lap(1, "7", 1, 80.9, 80.9) + beats(81, 9, 29)
    facts = RMonitor().receive((stream + beats(90, 5, 31)).encode())
    assert [ruling.laps for ruling in of(Ruling, facts)] == [30, 32]


def last_order_shown(stream):
    """From the last row of each car, up to the end of the run."""
    rows = {}
    for row in csv.reader(stream.decode().splitlines()):
        if row[:2] == ["$F", "0"] and any(laps for _, laps in rows.values()):
            break
        if row[0] == "$G":
            rows[row[2]] = (int(row[1]), int(row[3] or 0))
    return [(car, rows[car][1]) for car in sorted(rows, key=rows.get)]


@pytest.mark.parametrize("name", ["rmonitor_sebring_2009.txt", "rmonitor_mock_race.txt"])
def test_a_real_stream_in_odd_pieces_and_dropped_twice(
    server, client, connect, home, reference_data, name
):
    stream, chance = (reference_data / "feeds" / name).read_bytes(), random.Random(1)
    cuts = [0, *sorted(chance.sample(range(len(stream)), len(stream) // 300)), len(stream)]
    for number, (start, end) in enumerate(pairwise(cuts)):
        if number in (len(cuts) // 3, 2 * len(cuts) // 3):
            server.drop()  # in the middle of a line, and the next piece is lost
        else:
            server.send(stream[start:end])
    assert client.after(server).order == last_order_shown(stream)
    assert len(client.order) > 5 and client.bad_lines <= 2 and server.connections == 3
    rehearsed = connect(home / "race.feed", speed=1e6).until(lambda c: c.link.ended)
    assert rehearsed.order == client.order
    assert of(Crossing, rehearsed.told) == of(Crossing, client.told)

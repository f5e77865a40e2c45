"""The Al Kamel client, against a TLS server written from the same second-hand description."""

import time

import pytest

from liftcoast.errors import InputError
from liftcoast.estimation.rejoin import rejoin
from liftcoast.facts.field import RaceControlMessage
from liftcoast.facts.timing import AirTemperature, ClockShown, Crossing, FlagShown, Ruling
from liftcoast.feeds.live import server_link
from liftcoast.feeds.live.address import parse_address
from liftcoast.feeds.live.alkamel_mapping import SHIPPED_MAPPING
from liftcoast.feeds.live.login import Pins

START_MS = 1_800_000_000_000
RACE = {"sessionDbId": "a1", "name": "E-Prix", "type": "RACE"}
GREEN = {"currentFlag": "GREEN", "sessionStartTime": START_MS, "isSessionRunning": True}


def history(laps, cars=("7", "8")):
    """Laps of 80 s, with the cars a second apart."""
    return {
        car: {
            "laps": {
                str(lap): {"startTime": START_MS + 80_000 * (lap - 1) + 1000 * n, "time": 80_000}
                for lap in laps
            }
        }
        for n, car in enumerate(cars)
    }


def standings(*rows):
    return {
        str(place): {"participant": car, "position": place, "lapNumber": laps, **dict(more)}
        for place, (car, laps, *more) in enumerate(rows, 1)
    }


def cross(server, car, lap, at_s, pit=False):
    row = {"participant": car, "lapNumber": lap, "elapsedTime": 1000 * at_s, "isPit": pit}
    server.send_tree(timing_liveEvents_fl=row)


def snapshot(server, laps=(), info=RACE, status=GREEN, **more):
    server.send_tree(
        timing_session_info=info,
        timing_session_status=status,
        timing_analysis_laps=history(laps) if laps else {},
        **more,
    )


@pytest.fixture
def log_in(tls_server, connect, home, stored_passwords):
    def logged_in(known=()):
        Pins(home).pin(parse_address(tls_server.address), tls_server.fingerprint)
        stored_passwords["liftcoast", "team@127.0.0.1"] = tls_server.password
        return connect(tls_server.address, known)

    return logged_in


def test_nothing_is_sent_until_the_certificate_is_accepted(tls_server, connect, home, until):
    client = connect(tls_server.address)
    link = client.until(lambda c: c.link.attempts).link
    assert (link.status.state, link.status.needs) == ("down", "fingerprint")
    assert link.status.fingerprint.replace(":", "").lower() == tls_server.fingerprint
    link.accept_certificate(link.status.fingerprint)
    until(lambda: link.status.needs == "password")
    assert tls_server.received == b""
    link.give_password(tls_server.password)
    snapshot(tls_server, [1, 2])
    assert client.after(tls_server).order == [("7", 2), ("8", 2)]
    until(lambda: ("PING", "", "") in tls_server.commands)
    (command, _, login), *rest = tls_server.commands
    assert (command, login["user"], login["protocol"]) == ("LOGIN", "team", "AKS V2 Protocol")
    assert {command for command, *_ in rest} == {"JOIN", "PING"}
    kept = [path.read_text() for path in home.iterdir()]
    assert len(kept) == 2 and tls_server.password not in f"{kept}{client.told}{link.status}{link!r}"
    assert (
        connect(home / "race.feed", speed=1e6).until(lambda c: c.link.ended).order == client.order
    )


def test_a_changed_certificate_gets_no_login(tls_server, log_in):
    client = log_in()
    snapshot(tls_server, [1])
    tls_server.change_certificate()
    tls_server.drop()
    client.until(lambda c: "has changed" in c.link.status.reason and tls_server.connections > 3)
    assert [command for command, *_ in tls_server.commands].count("LOGIN") == 1
    assert (client.link.status.state, client.link.status.needs) == ("down", None)


def test_a_damaged_list_of_certificates_is_not_taken_for_an_empty_one(tls_server, log_in, home):
    log_in().link.close()
    (home / "certificates.json").write_text('{"format": 1, "sha')
    with pytest.raises(InputError, match=r"certificates\.json"):
        log_in()


def test_a_refused_login_waits_and_keeps_the_password_to_itself(
    tls_server, log_in, stored_passwords, home, monkeypatch, until
):
    assert server_link.RETRY_REFUSED_LOGIN_S >= 60
    monkeypatch.setattr(server_link, "RETRY_REFUSED_LOGIN_S", 0.5)
    began_s, link = time.monotonic(), log_in().link
    old, tls_server.password = tls_server.password, "a-new-password"
    until(lambda: link.status.needs == "password")
    assert "Wrong password ***. Ask the timekeeper" in link.status.reason
    link.give_password(tls_server.password)
    snapshot(tls_server)
    assert time.monotonic() - began_s > 0.5 and tls_server.connections == 2
    assert old not in (home / "race.feed").read_text()


def test_silence_past_the_timeout_is_a_dead_link(tls_server, log_in):
    tls_server.answers_pings, tls_server.timeout = False, "0.2"
    client = log_in()
    snapshot(tls_server, [1])
    client.until(lambda c: tls_server.connections > 1 and c.link.status.state == "stale")


def test_a_snapshot_after_a_reconnect_fills_the_gap_and_repeats_nothing(tls_server, log_in):
    client = log_in()
    snapshot(tls_server, [1, 2])
    cross(tls_server, "7", 3, 240, pit=True)
    client.after(tls_server)
    tls_server.drop()
    snapshot(tls_server, [1, 2, 3, 4, 5], timing_session_entry={"7": {"name": "x" * 300_000}})
    assert client.after(tls_server).order == [("7", 5), ("8", 5)]
    assert sum(isinstance(fact, Crossing) for fact in client.told) == 10
    assert client.facts.get(Crossing, "7", 3).pit and client.bad_lines == 0


def test_laps_are_corrected_deleted_and_late(tls_server, log_in):
    client = log_in()
    snapshot(tls_server, [1, 4, 5])
    tls_server.send_tree(timing_analysis_laps=history([2, 3], ["7"]))
    tls_server.send_tree(timing_analysis_laps={"7": {"laps": {"4": {"time": 80_250}, "5": None}}})
    times_s = client.after(tls_server).field.car("7").laps.times_s
    assert times_s == {1: 80, 2: 80, 3: 80, 4: 80.25}


def test_a_counter_that_ticks_early_waits_for_its_crossing(tls_server, log_in):
    client = log_in()
    snapshot(tls_server, [1], timing_session_standings_overall_active=standings(("7", 1), ("8", 1)))
    client.after(tls_server)
    tls_server.send_tree(timing_session_standings_overall_active=standings(("8", 2), ("7", 1)))
    assert client.after(tls_server).order == [("7", 1), ("8", 1)]
    cross(tls_server, "8", 2, 159.5)
    assert client.after(tls_server).order == [("8", 2), ("7", 1)]


@pytest.mark.parametrize(
    "gap", [("gapFirstTime", "1 L"), ("gapFirstLaps", -1), ("gapFirstLaps", "1 L")]
)
def test_a_gap_of_one_lap_is_not_one_second(tls_server, log_in, gap):
    client = log_in()
    rows = standings(("7", 3), ("8", 3), ("9", 2, gap), ("4", 0, ("status", "RETIRED")))
    snapshot(tls_server, [1, 2, 3], timing_session_standings_overall_active=rows)
    cross(tls_server, "9", 2, 239)
    field = client.after(tls_server).field
    assert (field.car("9").laps_down, field.car("9").gap_s) == (1, 79)
    assert rejoin(field, "7", 0.5) == (1, 0.5, "9", 1.5)
    assert field.car("4").retired


def test_flags_the_clock_the_air_and_messages(tls_server, log_in):
    client = log_in()
    timed = GREEN | {"finalType": "BY_TIME_PLUS_LAPS", "finalTime": "2700000", "finalLaps": 1}
    message = {"1": {"text": "CAR 7: UNDER INVESTIGATION", "dayTime": START_MS + 90_000}}
    air = {"ambientTemperature": 24.5}
    snapshot(
        tls_server, [1, 2], status=timed, weather_currentData=air, raceControl_messages=message
    )
    tls_server.send_tree(timing_session_status={"currentFlag": "FULL_YELLOW"})
    cross(tls_server, "7", 3, 300)
    tls_server.send_tree(
        timing_session_status={"currentFlag": "CODE_60", "stoppedMilliSeconds": 30_000}
    )
    facts = client.after(tls_server).facts
    *_, yellow, unknown = facts.of(FlagShown)
    assert (yellow.flag, unknown.flag, unknown.spelled) == ("fcy", "unknown", "CODE_60")
    assert 161 <= yellow.at_s < 170 and 300 <= unknown.at_s < 310
    *_, clock = facts.of(ClockShown)
    assert clock.remaining_s + clock.at_s == pytest.approx(2730)
    assert [air.ambient_c for air in facts.of(AirTemperature)] == [24.5]
    assert facts.get(RaceControlMessage, 90.0, "CAR 7: UNDER INVESTIGATION") and not facts.of(
        Ruling
    )
    tls_server.send_tree(timing_session_status={"finalType": "BY_LAPS", "finalLaps": 41})
    assert client.after(tls_server).facts.get(Ruling, "laps").laps == 41


def test_a_value_of_an_unforeseen_type_costs_only_itself(tls_server, log_in):
    client = log_in()
    snapshot(tls_server, [1], status=GREEN | {"finalLaps": {"scheduled": 38}})
    cross(tls_server, "7", 2, 160)
    assert (client.after(tls_server).order, client.bad_lines) == ([("7", 2), ("8", 1)], 1)


def test_a_team_maps_its_own_flags_and_attack_channel(tls_server, log_in, home):
    home.mkdir()
    mapping = SHIPPED_MAPPING.read_text().replace("SAFETY_CAR", "SC")
    attack = '[attack]\nchannel = "timing.attack"\nkey = "state"\nrunning = ["ON"]\n'
    (home / "alkamel.toml").write_text(mapping + attack)
    client = log_in()
    snapshot(
        tls_server, status=GREEN | {"currentFlag": "SC"}, timing_attack={"7": {"state": "OFF"}}
    )
    for lap, state in enumerate(["OFF", "OFF", "ON", "OFF", "OFF"], 1):
        tls_server.send_tree(timing_attack={"7": {"state": state}})
        cross(tls_server, "7", lap, 66 * lap)
        cross(tls_server, "8", lap, 66 * lap + 1)
    ours, other = client.after(tls_server).field.cars
    assert [c.attack for c in ours.laps.crossings.values()] == [False, False, True, True, False]
    assert (ours.attacks.left.value, other.attacks.left) == (1, None)
    assert [flag.flag for flag in client.facts.of(FlagShown)] == ["sc"]
    assert ("JOIN", "timing.attack", "") in tls_server.commands


def test_only_the_race_enters_also_after_reopening(tls_server, log_in):
    client = log_in()
    snapshot(tls_server, [1, 2, 3], {"sessionDbId": "p", "name": "FP2", "type": "FREE_PRACTICE"})
    assert client.after(tls_server).told == [] and "not a race" in client.link.status.reason
    tls_server.send_tree(timing_session_info=RACE)
    cross(tls_server, "7", 1, 85)
    assert client.after(tls_server).order == [("7", 1)]
    client.link.close()
    tls_server.drop()
    reopened = log_in(client.told)
    snapshot(tls_server, [1, 2], RACE | {"sessionDbId": "a2", "name": "Second E-Prix"})
    assert reopened.after(tls_server).told == []
    assert reopened.link.status.state == "stale" and "Second E-Prix" in reopened.link.status.reason


@pytest.mark.parametrize(
    "address",
    [
        "alkamel://team:s3cret@127.0.0.1",
        "alkamel://team:s3cret@127.0.0.1:x",
        "alkamel://team:s3cret/@127.0.0.1",
        "alkamel://team@127.0.0.1?password=s3cret",
        "alkamel://127.0.0.1",
        "http://127.0.0.1",
        "rmonitor://",
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(address):
    with pytest.raises(InputError) as refusal:
        parse_address(address)
    assert "s3cret" not in str(refusal.value)

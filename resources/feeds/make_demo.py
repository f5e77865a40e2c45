"""Write demo.jsonl: a made-up 22-car race at monaco-gen4, for rehearsal.

Run it with `python resources/feeds/make_demo.py`. The race is no prediction of anything: each car
has a pace of its own, two attacks and a stop, and one car's stoppage brings out the safety car.
"""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from liftcoast.bundle.bundle import Bundle
from liftcoast.event.rules import Rules
from liftcoast.feeds.live.opening import DEMO_CARS, DEMO_EVENT, DEMO_FILE

SEED = 1
GRID = "11 94 37 7 25 1 13 8 48 5 27 51 9 23 4 33 16 2 55 21 17 3"
STOPPED_CAR, SAFETY_CAR_LAPS = "55", (8, 9)
PENALISED_CAR, PENALTY_LAP = "25", 21
TEAM_LAPS = {"7": ((3, 10), 16), "8": ((4, 11), 17)}
"""Each team car's attacks, and its stop."""
TELEVISION_LAPS = (6, 12, 24)
ATTACK_GAIN_S, FOLLOWING_S, RADIO_DELAY_S = 1.1, 0.35, 6.0

Line = tuple[float, dict[str, Any]]


@dataclass
class Car:
    number: str
    pace_s: float
    attacks_s: dict[int, float]
    """By the lap of the activation."""
    stop_lap: int
    boost: int
    """Which of the Pit Boost amounts it takes."""
    at_s: float
    energy_kwh: float
    battery_c: float = 25.0
    attack_left_s: float = 0.0


def line_up(rules: Rules, chance: random.Random) -> list[Car]:
    cars = []
    for place, number in enumerate(GRID.split()):
        split_s = list(chance.choice(rules.attack.splits_s))
        laps = (chance.choice((3, 4, 5, 11, 12)), chance.randint(22, 27))
        pace_s = rules.typical_lap_s + 0.5 + 0.035 * place + chance.gauss(0, 0.12)
        stop_lap = chance.randint(15, 19)
        if number in DEMO_CARS:
            (laps, stop_lap), split_s = TEAM_LAPS[number], list(rules.attack.splits_s[0])
        attacks_s = dict(zip(laps, split_s, strict=True))
        at_s = rules.start.extra_s + 0.3 * place
        cars.append(
            Car(number, pace_s, attacks_s, stop_lap, chance.randint(0, 1), at_s, rules.energy_kwh)
        )
    return cars


def green_lap(car: Car, lap: int, laps: int, rules: Rules, chance: random.Random) -> bool:
    """Drive it, and say whether attack mode ran."""
    assert rules.pit_boost
    option, share = rules.pit_boost.options[car.boost], 1.0
    lap_s = car.pace_s + chance.gauss(0, 0.2)
    if lap in car.attacks_s:
        car.attack_left_s, share = car.attacks_s[lap], 1 - rules.attack.zone
        lap_s += rules.attack.detour_s
    attack_s = min(car.attack_left_s, share * lap_s)
    car.attack_left_s -= attack_s
    car.at_s += lap_s - ATTACK_GAIN_S * attack_s / lap_s
    to_spend_kwh = car.energy_kwh + option.kwh * (lap <= car.stop_lap) - 0.15
    used_kwh = to_spend_kwh / (laps - lap + 1) + 0.1 * attack_s / lap_s * (lap < laps)
    car.energy_kwh -= used_kwh + chance.gauss(0, 0.015) + rules.start.extra_kwh * (lap == 1)
    car.battery_c += 0.62 * used_kwh
    if lap == car.stop_lap:
        car.at_s += rules.pit_boost.loss_s(option)
        car.energy_kwh += option.kwh
        car.battery_c += rules.pit_boost.heat_c_per_kwh * option.kwh
    return attack_s > 0


def safety_car_lap(cars: list[Car], rules: Rules) -> None:
    leader_s = cars[0].at_s + rules.neutralisation.lap_s
    for place, car in enumerate(cars):
        car.at_s = max(leader_s + 0.55 * place, car.at_s + 0.9 * rules.neutralisation.lap_s)
        car.energy_kwh -= rules.neutralisation.lap_kwh


def lap_lines(car: Car, lap: int, attack: bool, shown: bool) -> list[Line]:
    at_s, named = round(car.at_s, 3), {"car": car.number, "lap": lap}
    seen = {"at_s": at_s, "attack": attack, "pit": lap == car.stop_lap}
    lines = [(at_s, {"kind": "crossing"} | named | seen)]
    reading = {"kind": "reading"} | named | {"told_s": round(at_s + RADIO_DELAY_S, 3)}
    if car.number in DEMO_CARS:
        radioed = {"energy_kwh": round(car.energy_kwh, 2), "battery_c": round(car.battery_c, 1)}
        if lap in car.attacks_s:
            radioed |= {"attack": True, "attack_s": car.attacks_s[lap]}
        lines.append((at_s + RADIO_DELAY_S, reading | radioed))
    elif shown:
        lines.append((at_s + RADIO_DELAY_S, reading | {"energy_kwh": round(car.energy_kwh, 1)}))
    return lines


def flag(name: str, at_s: float) -> Line:
    return at_s, {"kind": "flag", "flag": name, "at_s": round(at_s, 3)}


def race(rules: Rules) -> list[dict[str, Any]]:
    chance = random.Random(SEED)
    cars, laps, lap = line_up(rules, chance), rules.laps, 0
    lines = [flag("green", 0.0), (0.0, {"kind": "weather", "ambient_c": 23.0, "at_s": 0.0})]
    while (lap := lap + 1) <= laps:
        if lap == SAFETY_CAR_LAPS[0]:
            cars = [car for car in cars if car.number != STOPPED_CAR]
            out_s = max(car.at_s for car in cars) + 1.0
            retired = {"kind": "retired", "car": STOPPED_CAR, "lap": lap - 1}
            lines += [flag("sc", out_s), (out_s, retired)]
        if lap in SAFETY_CAR_LAPS:
            safety_car_lap(cars, rules)
            attacks = {car.number: car.attack_left_s > 0 for car in cars}
        else:
            attacks = {car.number: green_lap(car, lap, laps, rules, chance) for car in cars}
        cars.sort(key=lambda car: car.at_s)
        for place, car in enumerate(cars):
            if place:
                car.at_s = max(car.at_s, cars[place - 1].at_s + chance.uniform(0.2, FOLLOWING_S))
            lines += lap_lines(car, lap, attacks[car.number], lap in TELEVISION_LAPS and place < 10)
        leader_s = cars[0].at_s
        if lap == SAFETY_CAR_LAPS[-1]:
            laps += int((leader_s - 1.0 - out_s) // rules.neutralisation.reference_lap_s)
            lines += [
                flag("green", leader_s - 1.0),
                (leader_s + 40, {"kind": "official", "laps": laps}),
            ]
        if lap == PENALTY_LAP:
            lines.append(
                (leader_s, {"kind": "penalty", "car": PENALISED_CAR, "lap": lap, "time_s": 5})
            )
    lines.append(flag("chequered", leader_s))
    return [line for _, line in sorted(lines, key=lambda timed: timed[0])]


def write(path: Path) -> None:
    lines = race(Bundle(DEMO_EVENT).event.rules)
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    path.write_bytes(text.encode())


if __name__ == "__main__":
    write(DEMO_FILE)

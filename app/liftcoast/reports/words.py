"""The phrases that the window, the terminal and the sheets share."""

from typing import TYPE_CHECKING

from liftcoast.event.rules import Rules
from liftcoast.facts.fact import FlagName
from liftcoast.planning.explain import Explanation, limited_by
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.reports.problems import problem_text

if TYPE_CHECKING:
    from liftcoast.pitwall.advice import Advice

DOT = " · "
FLAG_NAMES: dict[FlagName, str] = {
    "green": "GREEN",
    "sc": "SAFETY CAR",
    "fcy": "FULL-COURSE YELLOW",
    "red": "RED FLAG",
}


def clock(seconds: float, decimals: int = 3) -> str:
    """As `m:ss.fff`."""
    minutes, ticks = divmod(round(seconds * 10**decimals), 60 * 10**decimals)
    return f"{minutes}:{ticks / 10**decimals:0{decimals + 2 + bool(decimals)}.{decimals}f}"


def laps(count: float) -> str:
    return "1 lap" if count == 1 else f"{count:g} laps"


def signed(value: float, decimals: int) -> str:
    return f"{round(value, decimals) + 0.0:+.{decimals}f}"


def lap_note(lap: PlannedLap) -> str:
    notes = ["SC"] if lap.flag else []
    if lap.attack:
        notes.append(f"ATTACK {clock(lap.attack_s, 0)}" if lap.attack_s else "ATTACK")
    elif lap.power_mode > 1:
        notes.append("in attack")
    if lap.boost_kwh:
        notes.append(f"PIT +{lap.boost_kwh:g}")
    return " ".join(notes)


def verdict(plan: Plan) -> str:
    return "Feasible" if plan.feasible else f"NOT FEASIBLE. {problem_text(plan)}"


def at_the_flag(plan: Plan, thermal: bool = True) -> str:
    last = plan.laps[-1]
    temperature = f", {last.battery_c:.1f} °C" if thermal else ""
    limit = f"{DOT}limited by {limited_by(plan)}" if plan.feasible else ""
    return f"At the flag: {round(last.energy_kwh, 2) + 0.0:.2f} kWh{temperature}{limit}"


def attack_advice(plan: Plan, explanation: Explanation) -> str:
    if not plan.attack_laps:
        return "no attack to take"
    parts = [] if plan.laps[0].attack else [f"next attack lap {plan.attack_laps[0]}"]
    parts.append(f"last legal lap {explanation.last_attack_lap}")
    if not plan.laps[0].attack and explanation.attack_now_costs_s is not None:
        parts.append(f"now instead {signed(explanation.attack_now_costs_s, 2)} s")
    if explanation.attack_a_lap_later_costs_s is not None:
        parts.append(f"a lap later {signed(explanation.attack_a_lap_later_costs_s, 2)} s")
    return DOT.join(parts)


def prices(plan: Plan, explanation: Explanation) -> str:
    gain_s, actor = explanation.gain_over_even_split_s, explanation.actor_call
    parts = [
        f"even split {explanation.even_split_kwh:.2f}"
        + ("" if gain_s is None else f" ({signed(gain_s, 2)} s)")
    ]
    if actor:
        parts.append(
            f"the actor's own {actor.epl_kwh:.2f} Q {actor.q_mode:.2f}" + " attack" * actor.attack
        )
    if plan.feasible and plan.keeps_margins:
        parts.append(
            f"0.1 kWh is worth {explanation.s_per_tenth_kwh:.2f} s, 1 °C of limit {explanation.s_per_c:.2f} s"
        )
    return DOT.join(parts)


def race_position(advice: "Advice") -> str:
    count, lap = advice.count, advice.lap
    to_go = f"{count.likeliest - lap}" + (
        f" to {count.covered - lap}" if count.covered > count.likeliest else ""
    )
    text = f"lap {lap} done, {to_go} to go" if lap else f"on the grid, {to_go} laps"
    if count.margin_s is not None and count.margin_to is not None and count.likeliest > lap:
        text += f" ({count.margin_s:.1f} s from {max(count.margin_to - lap, 0)})"
    parts = [advice.present.unknown_flag or FLAG_NAMES[advice.outlook.flag], text, count.doubt]
    if advice.deducted_kwh:
        parts.append(f"{advice.deducted_kwh:g} kWh deducted")
    return DOT.join(filter(None, parts))


def learned_offsets(advice: "Advice") -> str:
    offsets, situation = advice.planner.car.offsets, advice.situation
    car = "Wet car" if situation.settings.wet else "Car"
    return f"{car}{' (frozen)' * situation.settings.frozen}: " + DOT.join(
        [
            f"pace {signed(offsets.pace_s, 2)} s",
            f"heating {signed(100 * offsets.heat_scale - 100, 0)} %",
            f"cooling {signed(100 * offsets.cooling_scale - 100, 0)} %",
            f"driver {signed(situation.learned.bias_kwh, 3)} kWh",
        ]
    )


def rules_summary(rules: Rules) -> str:
    attack, length = rules.attack, laps(rules.laps)
    if rules.clock:
        length = f"{rules.clock.duration_s / 60:g} min + {rules.clock.extra_laps} lap, planned as {length}"
    splits = " or ".join(
        "+".join(f"{seconds / 60:g}" for seconds in split) for split in attack.splits_s
    )
    attacks = f"{attack.count} attacks of " + (
        f"{splits} min" if splits else laps(attack.laps or 0)
    )
    parts = [length, f"{rules.energy_kwh:g} kWh", f"battery limit {rules.battery_limit_c:g} °C"]
    parts.append(f"{attacks} from lap {attack.first_lap}" if attack.count else "no attack mode")
    if rules.pit_boost:
        parts.append("Pit Boost between {1:.0%} and {0:.0%}".format(*rules.pit_boost.window))
    if rules.min_lap_kwh:
        parts.append(f"at least {rules.min_lap_kwh:g} kWh a lap")
    return DOT.join(parts)

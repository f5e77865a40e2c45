"""A plan's problems and cautions in words, and the plan as JSON."""

from dataclasses import dataclass
from typing import Any, assert_never

from liftcoast.planning import problems as kinds
from liftcoast.planning.plan import Plan


def sentence(found: kinds.Problem | kinds.Caution) -> str:
    """One problem or caution, as the engineer reads it."""
    match found:
        case kinds.Overspent(kwh):
            return f"The allowance is overspent by {kwh:.2f} kWh: expect disqualification."
        case kinds.RunsOut(lap, short_kwh):
            return f"The energy runs out on lap {lap}, {short_kwh:.3g} kWh short at the flag."
        case kinds.Overheats(limit_c, lap, over_c, worst_lap):
            return (
                f"The battery passes its {limit_c:g} °C limit on lap {lap}, "
                f"by {over_c:.3g} °C at worst (lap {worst_lap})."
            )
        case kinds.AlreadyTooHot(limit_c, over_c):
            return f"The battery is already {over_c:.3g} °C over its {limit_c:g} °C limit."
        case kinds.AttacksUnserved(count, penalty):
            attacks = "1 attack no longer fits" if count == 1 else f"{count} attacks no longer fit"
            return f"{attacks} before the flag: expect {penalty}."
        case kinds.AttackRunsPastFlag(penalty):
            return f"An attack is still running at the flag: expect {penalty}."
        case kinds.BoostOutsideWindow(low_kwh, high_kwh, penalty):
            return (
                f"Pit Boost cannot be taken between {high_kwh:.1f} and {low_kwh:.1f} kWh: "
                f"expect {penalty}."
            )
        case kinds.BelowRangeForEnergy(lowest_kwh, target_kwh, _, short_kwh) if short_kwh <= 0:
            return _below_range("To keep the reserve", lowest_kwh, target_kwh)
        case kinds.BelowRangeForEnergy(lowest_kwh, target_kwh, empty_lap, short_kwh):
            return (
                f"At the model's lowest target of {lowest_kwh:.2f} kWh the energy runs out on lap "
                f"{empty_lap}, {short_kwh:.3g} kWh short at the flag. The target of "
                f"{target_kwh:.3f} kWh is outside the model, so times and temperatures are rough."
            )
        case kinds.BelowRangeForHeat(lowest_kwh, target_kwh):
            return _below_range("To keep the battery cool", lowest_kwh, target_kwh)
        case kinds.TemperatureOutsideRange(name, value_c, low_c, high_c):
            return (
                f"The {name} temperature of {value_c:.1f} °C is outside the model's "
                f"{low_c:g} to {high_c:g} °C, so the temperatures are extrapolated."
            )
        case kinds.ReserveGivesWay(left_kwh, reserve_kwh):
            return (
                f"The reserve gives way: {left_kwh:.3f} of {reserve_kwh:.3f} kWh "
                "is left at the flag."
            )
        case kinds.HeatMarginGivesWay(battery_c, lap):
            return f"The temperature margin gives way: {battery_c:.2f} °C on lap {lap}."
        case kinds.BoostWindowInDoubt(lap):
            return f"The stop on lap {lap} is not sure to arrive inside the Pit Boost window."
        case kinds.BoostAssumed(due=True):
            return (
                "Pit Boost is taken to be still due, and the targets count on its energy; "
                "say so if it is done."
            )
        case kinds.BoostAssumed():
            return "Pit Boost is taken to be done, judging by the energy; say so if it is due."
        case kinds.BankFallsShort(lap, wanted_kwh, possible_kwh):
            return (
                f"{wanted_kwh:.2f} kWh cannot be left after lap {lap}; "
                f"the plan leaves {possible_kwh:.2f} kWh, the most that it can."
            )
        case kinds.ExtraFallsShort(first, last, wanted_kwh, possible_kwh):
            laps = f"lap {first}" if first == last else f"laps {first}-{last}"
            verb, done = ("spends", "spent") if wanted_kwh > 0 else ("saves", "saved")
            return (
                f"{abs(wanted_kwh):.2f} kWh more cannot be {done} on {laps}; "
                f"the plan {verb} {abs(possible_kwh):.2f} kWh more, the most that it can."
            )
        case kinds.WishAfterFlag(lap, last_lap):
            return f"The energy wish for lap {lap} is ignored: the race ends on lap {last_lap}."
        case kinds.EnergyOnly():
            return "Planned on energy alone: the battery temperature is not being managed."
        case kinds.SolverFailed():
            return "The solver found no answer, so these targets are careful and not the quickest."
        case _:
            assert_never(found)


def _below_range(purpose: str, lowest_kwh: float, target_kwh: float) -> str:
    return (
        f"{purpose} the plan goes below the model's range, which ends at {lowest_kwh:.2f} kWh. The "
        f"target of {target_kwh:.3f} kWh is outside the model, so times and temperatures are rough."
    )


def problem_text(plan: Plan) -> str | None:
    """Why the plan breaks a rule or leaves the model's range; None if it is feasible."""
    return " ".join(map(sentence, (*plan.problems, *plan.outside_model))) or None


def warning_texts(plan: Plan) -> tuple[str, ...]:
    """The cautions that `problem_text` leaves out."""
    return tuple(sentence(found) for found in plan.cautions if found not in plan.outside_model)


def plan_json(plan: Plan) -> dict[str, Any]:
    return {
        "feasible": plan.feasible,
        "problem": problem_text(plan),
        "warnings": list(warning_texts(plan)),
        "race_time_s": plan.race_time_s,
        **({"wishes_cost_s": plan.wishes_cost_s} if plan.unshaped else {}),
        "laps": [
            {name: value for name, value in lap._asdict().items() if value is not None}
            for lap in plan.laps
        ],
    }


@dataclass(frozen=True)
class WordedPlan(Plan):
    """A plan that also gives its problems as text, for users of the Python interface."""

    @classmethod
    def of(cls, plan: Plan) -> "WordedPlan":
        return cls(**{name: getattr(plan, name) for name in plan.__dataclass_fields__})

    @property
    def problem(self) -> str | None:
        return problem_text(self)

    @property
    def warnings(self) -> tuple[str, ...]:
        return warning_texts(self)

    def to_json(self) -> dict[str, Any]:
        return plan_json(self)

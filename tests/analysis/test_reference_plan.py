"""Energy over the reference plan, where the two take Pit Boost differently."""

import numpy as np
import pytest

from liftcoast.analysis.reference_plan import course_of, level_with_kwh
from liftcoast.analysis.what_if import what_if
from liftcoast.analysis.what_if_questions import PitOn
from liftcoast.pitwall.race import Race


@pytest.mark.parametrize(("lap", "kwh"), [(14, 4.05), (15, 4.05), (17, 4.05), (17, 3.2)])
def test_a_boost_is_energy_in_hand_only_once_both_have_stopped(bundles, lap, kwh):
    advice = Race(bundles("monaco-gen4")).advice()
    reference, plan = (what_if(advice, stop).plan for stop in (PitOn(15, 3.2), PitOn(lap, kwh)))
    laps, left_kwh = course_of(plan, "energy_kwh")
    over_kwh = left_kwh - level_with_kwh(reference, laps, plan, advice.situation.stop)
    saved_kwh = np.append(0, (reference.column("epl_kwh") - plan.column("epl_kwh")).cumsum())
    assert over_kwh == pytest.approx(saved_kwh + (kwh - 3.2) * (laps >= max(lap, 15)), abs=0.01)

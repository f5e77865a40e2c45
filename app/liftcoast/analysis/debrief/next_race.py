"""The next race of a double-header, started from what the last one taught."""

import os
from pathlib import Path

from liftcoast.analysis.debrief.debrief import Debrief
from liftcoast.errors import InputError
from liftcoast.facts.decisions import Change, Opening
from liftcoast.facts.fact import Fact
from liftcoast.facts.kinds import row_facts
from liftcoast.pitwall.data_folder import DataFolder
from liftcoast.pitwall.opening import open_race

_LIMITS = {"pace_s": (-30.0, 60.0), "bias_kwh": (-0.3, 0.3)}
"""Those of the settings. Heating and cooling are learned within theirs."""


def learned_facts(debrief: Debrief) -> list[Fact]:
    """Each car's pace, heating, cooling and driver's bias, as settings on the grid."""
    facts: list[Fact] = []
    for car, differences in debrief.differences.items():
        changes = {}
        for name, difference in differences._asdict().items():
            low, high = _LIMITS.get(name, (difference.value, difference.value))
            changes[name] = round(min(max(difference.value, low), high), 3)
        own = car if len(debrief.differences) > 1 else None
        row = row_facts({"lap": 0, "car": own, "changes": changes})
        facts += [fact for fact in row if isinstance(fact, Change)]
    return facts


def store_next_race(debrief: Debrief, where: Path | DataFolder) -> Path:
    """A new race log on the same bundle with the same cars, as this file or in the user's folder."""
    bundle, cars, facts = (
        debrief.past.bundle,
        tuple(filter(None, debrief.differences)),
        learned_facts(debrief),
    )
    if isinstance(where, DataFolder):
        race = where.new_race(bundle, cars, [(Opening(), *facts)])
    elif os.path.lexists(where):
        raise InputError(f"{where} exists already; the next race needs a new name")
    else:
        race = open_race(bundle, cars, where, facts)
    race.close()
    assert race.log
    if race.log.problem:
        raise InputError(race.log.problem)
    return race.log.path

"""Which facts stand, checked against a plain restatement of the rule."""

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from liftcoast.facts.kinds import ANY_FACT, COLUMNS, facts_from
from liftcoast.facts.laps import Energy
from liftcoast.facts.standing import StandingFacts

BEST_FIRST = ({"official"}, {"typed"}, {"feed", "file"})
readings = st.lists(
    st.builds(
        Energy,
        car=st.sampled_from(["7", "007"]),
        lap=st.integers(1, 2),
        energy_kwh=st.sampled_from([30.0, 31.0, 32.0]),
        source=st.sampled_from(["official", "typed", "feed", "file"]),
    ),
    max_size=12,
)


def rows(facts):
    found = {(car, lap): row for car in ("7", "007") for lap, row in facts.rows(car).items()}
    return {place: dict(row) for place, row in found.items() if row}


@given(readings)
def test_the_latest_word_of_the_best_source_stands(told):
    expected = {}
    for sources in reversed(BEST_FIRST):
        for fact in (fact for fact in told if fact.source in sources):
            expected[fact.car, fact.lap] = {"energy_kwh": fact.energy_kwh}
    assert rows(StandingFacts(told)) == expected


@given(readings, readings)
def test_supposing_leaves_no_trace(told, supposed):
    facts = StandingFacts(told)
    with facts.supposing(supposed):
        assert rows(facts) == rows(StandingFacts(told + supposed))
    assert rows(facts) == rows(StandingFacts(told))


def test_taking_back_a_typed_figure_lets_the_feed_speak_again():
    fed, typed = (
        Energy(car="7", lap=1, energy_kwh=kwh, source=s) for kwh, s in ((30, "feed"), (31, "typed"))
    )
    assert rows(StandingFacts([fed, typed, Energy(car="7", lap=1)])) == {
        ("7", 1): {"energy_kwh": 30}
    }


def test_a_row_is_split_into_facts_that_give_it_back_after_being_stored():
    row = dict.fromkeys(COLUMNS.keys() - {"energy_pct"}, 10)
    row |= dict.fromkeys(("attack", "pit", "traffic", "confirmed"), True)
    row |= {"flag": "sc", "flag_now": "green", "attacks_left": 1}
    stored = msgspec.json.encode(facts_from({"kind": "reading", "car": "7", "lap": 3, **row}))
    facts = StandingFacts(msgspec.json.decode(stored, type=list[ANY_FACT]))
    assert {**facts.rows(None)[3], **facts.rows("7")[3]} == row

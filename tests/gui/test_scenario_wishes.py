import pytest


def test_energy_is_banked_by_typing_beside_a_scenario(engineer):
    at = engineer("berlin-2024")
    at.control("2")
    tab = at.window.compare
    scenarios, (bank, extra) = tab.inputs.scenarios, tab.inputs.scenarios.wishes.values()
    assert not bank.isEnabled()
    scenarios.add()
    at.retype(bank, "20: 19,5")
    at.retype(extra, "30-32 0.05")
    assert tab.strategies[-1].plan.laps[19].energy_kwh == pytest.approx(19.5, abs=0.001)
    scenarios.add()
    assert not bank.text()
    scenarios.selectRow(0)
    assert (bank.text(), extra.text()) == ("20: 19.5", "30-32: 0.05")
    at.wait()
    at.retype(bank, "19.5")
    assert "Bank is '19.5'" in tab.message.text()

"""The product as a caller: `liftcoast.api.Race` on its default settings."""

from pathlib import Path
from typing import Any

from liftcoast import api
from liftcoast.errors import InputError
from liftcoast_training.benchmarks.gauntlet.calls import Call, RefusedError


class Product:
    def __init__(self, bundle_folder: Path) -> None:
        self._bundle = api.Bundle(bundle_folder)

    def on_the_grid(self, ambient_c: float) -> "ProductRace":
        return ProductRace(api.Race(self._bundle, ambient_c=ambient_c))


class ProductRace:
    def __init__(self, race: api.Race) -> None:
        self._race = race

    def tell(self, fact: dict[str, Any], now_s: float) -> None:
        try:
            self._race.tell(fact)
        except InputError as error:
            raise RefusedError(error) from error

    def call(self) -> Call | None:
        try:
            advice = self._race.call(options=False)
        except InputError as error:
            raise RefusedError(error) from error
        if not (call := advice["call"]):
            return None
        return Call(
            call["epl_kwh"],
            call["q_mode"],
            call["attack"],
            call.get("attack_s"),
            call.get("boost_kwh"),
            advice["lap"] + advice["laps_planned"],
            tuple((asked["about"], asked["lap"]) for asked in advice.get("questions", ())),
        )

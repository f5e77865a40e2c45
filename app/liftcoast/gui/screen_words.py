"""Messages in the screen's words. Files name a figure by its key, and the window by its label."""

import re
from collections.abc import Mapping

_KEY = re.compile(r"(?<![^\s`])(?:rules\.)?([a-z]+(?:[_.][a-z]+)+)(?:\[[^\s:]*\])*(?![^\s`:;,])")
_CHECKS = {
    r"^(?:settings|rules|scenario): ": "",
    r"Expected `(?:float|int)` >= ": "allowed is at least ",
    r"Expected `(?:float|int)` <= ": "allowed is at most ",
    r"Expected `(?:float|int)` > ": "allowed is more than ",
    r"Expected `(?:float|int)` < ": "allowed is less than ",
    r"Expected `array` of length": "the number of values must be",
    r"Expected `[^`]*`, got `null`": "it cannot be empty",
    r"Expected `int[^`]*`, got `float`": "allowed is a whole number",
    r"Object missing required field `([^`]*)`": r"it also needs \1",
}


def in_screen_words(message: str, labels: Mapping[str, str]) -> str:
    """`labels` gives the label of each key. Quoted text and paths are left as they are."""
    for check, words in _CHECKS.items():
        message = re.sub(check, words, message)
    last_parts = {key.rpartition(".")[2]: label for key, label in labels.items()}
    return _KEY.sub(lambda key: labels.get(key[1]) or last_parts.get(key[1], key[0]), message)

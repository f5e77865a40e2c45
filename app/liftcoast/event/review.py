"""What training tells the window about an event in the making: its map, and whether it makes sense."""

from liftcoast.event.schema import Record


class CircuitMap(Record, frozen=True):
    """A circuit as its file has it, before the start line, direction and length are applied."""

    points_m: tuple[tuple[float, float], ...]
    """East and north, evenly spaced from the file's first point. The last joins the first."""
    length_m: float
    reversible: bool
    """False for a racing line, which can only be driven one way."""


class Finding(Record, frozen=True):
    """Something about an event that makes no sense, and what to change."""

    text: str
    refused: bool = False
    """Whether it stops the event from being trained. Otherwise it is only said."""


class Review(Record, frozen=True):
    """The race that an event describes in a sentence, and what is wrong with it."""

    summary: str
    findings: tuple[Finding, ...]

    @property
    def refusals(self) -> list[str]:
        return [finding.text for finding in self.findings if finding.refused]

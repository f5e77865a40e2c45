"""A table of figures with units, rounded once for every view and file."""

from collections.abc import Sequence
from typing import NamedTuple

Cell = float | int | str | None


class Column(NamedTuple):
    """A column's name in files, and how its heading and cells are shown."""

    key: str
    heading: str
    unit: str = ""
    decimals: int | None = None
    """None for text."""

    @property
    def title(self) -> str:
        return f"{self.heading} ({self.unit})" if self.unit else self.heading

    def text(self, cell: Cell) -> str:
        if cell is None:
            return ""
        return str(cell) if isinstance(cell, str) else f"{cell:.{self.decimals}f}"


class Table(NamedTuple):
    """Rows of cells. A cell that is None is blank."""

    columns: Sequence[Column]
    rows: list[list[Cell]]

    @classmethod
    def of(cls, columns: Sequence[Column], rows: Sequence[Sequence[Cell]]) -> "Table":
        """Numbers are rounded here, once, so that a file holds just what the screen shows."""

        def shown(column: Column, cell: Cell) -> Cell:
            if cell is None or isinstance(cell, str):
                return cell
            return round(cell, column.decimals) + 0.0 if column.decimals else round(cell)

        return cls(
            columns, [[shown(*pair) for pair in zip(columns, row, strict=True)] for row in rows]
        )

    def texts(self) -> list[list[str]]:
        return [
            [column.text(cell) for column, cell in zip(self.columns, row, strict=True)]
            for row in self.rows
        ]

    def values(self, key: str) -> list[Cell]:
        index = [column.key for column in self.columns].index(key)
        return [row[index] for row in self.rows]

    def without_blank_columns(self) -> "Table":
        """A table with no rows keeps its headings."""
        kept = [
            index
            for index in range(len(self.columns))
            if not self.rows or any(row[index] not in (None, "") for row in self.rows)
        ]
        return Table(
            [self.columns[index] for index in kept],
            [[row[index] for index in kept] for row in self.rows],
        )

    def in_parts(self, rows: int) -> list["Table"]:
        """Its rows, so many at a time."""
        firsts = range(0, len(self.rows), rows)
        return [Table(self.columns, self.rows[first : first + rows]) for first in firsts]

    def __str__(self) -> str:
        lines = [[c.heading for c in self.columns], [c.unit for c in self.columns], *self.texts()]
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        specs = [
            f"{'<' if c.decimals is None else '>'}{w}"
            for c, w in zip(self.columns, widths, strict=True)
        ]
        padded = ("  ".join(map(format, line, specs)) for line in lines)
        return "\n".join(line.rstrip() for line in padded)

"""One metric's table: a column for each system, and a row for each rate or condition."""

from dataclasses import dataclass

FLOAT = "float"


@dataclass(frozen=True)
class Figure:
    value: float
    interval: tuple[float, float] | None = None
    remark: str = ""


@dataclass(frozen=True)
class Comparison:
    title: str
    remark: str
    rows: dict[str, dict[str, Figure | None]]  # By label and system. None was asked for but not measured.

    @property
    def systems(self) -> list[str]:
        """The float model first, since the others are set against it."""
        names = dict.fromkeys(system for row in self.rows.values() for system in row)
        return sorted(names, key=lambda name: name != FLOAT)

    def change(self, label: str, system: str) -> float | None:
        figure, base = self.rows[label][system], self.rows[label].get(FLOAT)
        return figure.value - base.value if figure and base and system != FLOAT else None

    def percent(self, value: float) -> float:
        """Where a value lies on the bars, which start at zero."""
        figures = [figure for row in self.rows.values() for figure in row.values() if figure]
        values = [0, *(end for figure in figures for end in (figure.value, *(figure.interval or ())))]
        return round(100 * (value - min(values)) / (max(values) - min(values) or 1), 1)

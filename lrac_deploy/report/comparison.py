"""One metric's table: a column for each system, and a row for each rate or condition."""

from dataclasses import dataclass

FLOAT, UNCODED = "float", "uncoded"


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
        """The float model first, since the others are set against it, and what is no codec last."""
        names = dict.fromkeys(system for row in self.rows.values() for system in row)
        return sorted(names, key=lambda name: (name != FLOAT, name == UNCODED))

    def change(self, label: str, system: str) -> float | None:
        figure, base = self.rows[label][system], self.rows[label].get(FLOAT)
        return figure.value - base.value if figure and base and system != FLOAT else None

    def percent(self, value: float) -> float:
        """Where a value lies on the bars, which start at zero. An uncoded SDR would dwarf all the others."""
        cells = [cell for row in self.rows.values() for cell in row.items()]
        figures = [figure for system, figure in cells if figure and system != UNCODED]
        values = [0, *(end for figure in figures for end in (figure.value, *(figure.interval or ())))]
        share = (value - min(values)) / (max(values) - min(values) or 1)
        return round(100 * min(max(share, 0), 1), 1)

"""A report or a diff as the text that the terminal and the HTML page both show."""

from typing import NamedTuple

from npu_insight.reports import units
from npu_insight.reports.document import UNIT, Cell, Change, Diff, Document, Field, Finding, Metric, Report, Section
from npu_insight.reports.layout import listed, sections

_CHANGES, _BRIEF_CHANGES, _BRIEF_REGRESSIONS = 60, 6, 3


class TextCell(NamedTuple):
    """A cell of a table."""

    text: str
    numeric: bool = False
    bar: float | None = None
    """From 0 to 1."""
    tone: str = ""
    """`worse`, `better` or empty."""


class Grid(NamedTuple):
    headers: list[TextCell]
    rows: list[list[TextCell]]


class Page(NamedTuple):
    title: str
    facts: list[Metric]
    summary: str
    findings: list[Finding] | None
    """None where findings do not apply."""
    sections: list[Section]
    warnings: list[str]
    duration: int | None
    fine: bool
    """Whether times stay in microseconds, as a kernel's do."""

    def value(self, value: Cell, unit: str = "", *, signed: bool = False) -> str:
        return units.show(value, unit, signed=signed, fine=self.fine)

    def metric(self, metric: Metric) -> str:
        place = f" ({metric.place})" if metric.place else ""
        return f"{metric.name}: {self.value(metric.value, metric.unit)}{place}"

    def gain(self, finding: Finding) -> str:
        if not finding.gain:
            return ""
        part = f" ({units.whole_percent(min(100, units.share(finding.gain, self.duration)))})" if self.duration else ""
        return f"up to {(units.time if self.fine else units.rough)(finding.gain)}{part}"

    def grid(self, fields: list[Field], rows: list[list[Cell]], *, minor: bool = True) -> Grid:
        """The cells as text. A column of units is folded into the columns that have none."""
        own = next((place for place, field in enumerate(fields) if field.unit == UNIT), None)
        row_units = ["" if own is None else str(row[own] or "") for row in rows]
        columns = [
            (field, self._column(field, [row[place] if place < len(row) else None for row in rows], row_units))
            for place, field in enumerate(fields)
            if place != own and (minor or not field.minor)
        ]
        headers = [TextCell(field.name, any(cell.numeric for cell in cells)) for field, cells in columns]
        return Grid(headers, [list(row) for row in zip(*(cells for _, cells in columns), strict=True)])

    def _column(self, field: Field, values: list[Cell], row_units: list[str]) -> list[TextCell]:
        numbers = [abs(value) for value in values if isinstance(value, int | float)]
        full = (100 if field.unit == "%" else max(numbers, default=0)) or 1
        cells = []
        for value, unit in zip(values, row_units, strict=True):
            if not isinstance(value, int | float):
                cells.append(TextCell(self.value(value), bool(numbers)))
                continue
            bar = min(1.0, abs(value) / full) if field.bar else None
            tone = "" if not field.change or not value else "worse" if value > 0 else "better"
            cells.append(TextCell(self.value(value, field.unit or unit, signed=field.change), True, bar, tone))
        return cells


def page(document: Document) -> Page:
    if isinstance(document, Report):
        findings = document.findings if document.findings or document.duration else None
        shown = document.name, document.facts, document.summary, findings, document.sections, document.warnings
        return Page(*shown, document.duration, document.kind == "kernel")
    assert isinstance(document, Diff)
    title = " → ".join(_short_names(document.runs[0].path, document.runs[-1].path))
    runs = [Metric(run.label, run.path) for run in document.runs]
    parts = [*_changes(document), *document.sections]
    return Page(title, runs, document.summary, None, parts, document.warnings, None, document.kind == "kernel")


def _short_names(*paths: str) -> list[str]:
    """The first part in which two paths differ, if they lie side by side; else the last."""
    parts = [path.replace("\\", "/").split("/") for path in paths]
    beside = len(parts[0]) == len(parts[1]) and parts[0][:3] == parts[1][:3]
    pairs = zip(*(each if beside else each[::-1] for each in parts), strict=False)
    return list(next((pair for pair in pairs if pair[0] != pair[1]), [each[-1] for each in parts]))


def _changes(diff: Diff) -> list[Section]:
    """The largest changes, and then the regressions that a list so short would hide inside a win."""
    fields = [Field("What"), Field("Kind"), *(Field(run.label, "ns") for run in diff.runs)]
    fields += [Field("Change", "ns", change=True), Field("Detail")]

    def rows(changes: list[Change]) -> list[tuple[Cell, ...]]:
        return [(each.name, each.group, *each.times, each.change, each.detail) for each in changes]

    worse = [each for each in diff.changes if each.change > 0] if (diff.percent or 0) < 0 else []
    hidden = any(each not in diff.changes[:_BRIEF_CHANGES] for each in worse[:_BRIEF_REGRESSIONS])
    regressions = listed(fields, rows(worse), _CHANGES, brief=_BRIEF_REGRESSIONS * hidden)
    return sections(
        ("changes", "What changed most", listed(fields, rows(diff.changes), _CHANGES, brief=_BRIEF_CHANGES)),
        ("regressions", "Slower, inside the win", regressions),
    )

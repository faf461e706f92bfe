"""Builds blocks and sections, leaving out those with nothing to show."""

from collections.abc import Sequence

from npu_insight.reports.document import AnyBlock, Cell, Field, Rows, Section


def listed(
    fields: Sequence[Field],
    rows: Sequence[Sequence[Cell]],
    limit: int | None = None,
    *,
    title: str = "",
    brief: int = 0,
) -> list[AnyBlock]:
    """A table of the first `limit` rows, without its empty columns; or nothing, if there are no rows."""
    shown = rows[:limit]
    kept = [place for place in range(len(fields)) if any(row[place] not in (None, "") for row in shown)]
    cells = [[row[place] for place in kept] for row in shown]
    table = Rows([fields[place] for place in kept], cells, len(rows) - len(shown), title=title, brief=brief)
    return [table] if rows else []


def sections(*candidates: tuple[str, str, list[AnyBlock]]) -> list[Section]:
    """A section for each key, title and blocks that has any blocks."""
    return [Section(*candidate) for candidate in candidates if candidate[2]]

"""Ranks a kernel's lines and instructions over all cores and files."""

import collections
from collections.abc import Mapping

import pyarrow as pa

from npu_insight.analysis.kernel.counters import Row, grouped
from npu_insight.analysis.kernel.summary import Code, Spot
from npu_insight.analysis.kernel.trace import TRANSFER_PIPES, pipe_named
from npu_insight.storage.table import Table
from npu_insight.storage.tables import operator as tables

TABLES = (tables.SOURCE_FILES, tables.LINES, tables.INSTRUCTIONS)

_UNITS = {"cycles": "cycles", "samples": "samples", "executed": "executions"}


def rank_code(found: Mapping[Table, pa.Table]) -> Code:
    """`found` holds each of `TABLES`."""
    lines, instructions = found[tables.LINES].to_pylist(), found[tables.INSTRUCTIONS].to_pylist()
    files = found[tables.SOURCE_FILES].to_pylist()
    # Compilers count only line feeds, where `splitlines` would also break at a form feed.
    sources = {row["file"]: row["text"].replace("\r\n", "\n").removesuffix("\n").split("\n") for row in files}
    column = next((name for name in _UNITS if any(row[name] for row in (*lines, *instructions))), None)
    if column is None:
        return Code(sources=sources)
    line_costs, own_costs = _by_line(lines, column), _by_line(instructions, column)
    # Inlined code counts on its own line and on each line that calls it, so the lines' sum is the last resort.
    total = max([sum(row[column] or 0 for row in instructions), *line_costs.values()])
    total = total if any(row[column] for row in instructions) else line_costs.total()

    def line(place: tuple[str, int], cost: int) -> Spot:
        text = sources.get(place[0], [])
        return Spot(*place, text[place[1] - 1].strip() if 0 < place[1] <= len(text) else "", cost, 100 * cost / total)

    def instruction(row: Row) -> Spot:
        place, cost = (row["file"] or "", row["line"] or 0), row[column]
        return Spot(*place, row["text"], cost, 100 * cost / total, row["address"], row["pipe"])

    ran = sorted((row for row in instructions if row[column]), key=lambda row: -row[column])
    return Code(
        _UNITS[column],
        lines=[line(*item) for item in (line_costs or own_costs).most_common()],
        own_lines=[line(*item) for item in own_costs.most_common()],
        instructions=[instruction(row) for row in ran],
        conflicts=[instruction(row) for row in ran if row["ub_read_conflicts"] or row["ub_write_conflicts"]],
        vector_utilization=_vector_utilization(ran, column),
        sources=sources,
    )


def transfer_sizes(instructions: pa.Table) -> dict[str, float]:
    """The mean bytes of a transfer on each pipe."""
    rows = instructions.select(["pipe", "bytes", "executed"]).to_pylist()
    pipes = grouped((row for row in rows if row["bytes"] and row["executed"]), lambda row: pipe_named(row["pipe"]))
    return {
        pipe: sum(row["bytes"] for row in pipes[pipe]) / sum(row["executed"] for row in pipes[pipe])
        for pipe in TRANSFER_PIPES
        if pipe in pipes
    }


def _by_line(rows: list[Row], column: str) -> collections.Counter[tuple[str, int]]:
    costs: collections.Counter[tuple[str, int]] = collections.Counter()
    for row in rows:
        if row[column] and row["file"] and row["line"] is not None:
            costs[row["file"], row["line"]] += row[column]
    return costs


def _vector_utilization(rows: list[Row], column: str) -> float | None:
    known = [row for row in rows if row["vector_utilization"]]
    weight = sum(row[column] for row in known)
    return sum(row["vector_utilization"] * row[column] for row in known) / weight if known else None

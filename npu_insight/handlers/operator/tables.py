"""The Operator page's two kinds of table: a row per run of an operator, and a row per group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from npu_insight.analysis.comparison import ABSENT, rows_at, values_at
from npu_insight.analysis.operators import BY_SHAPE, BY_TYPE
from npu_insight.analysis.rounding import MICROSECOND, MILLISECOND, rounded
from npu_insight.arrays.texts import sort_keys
from npu_insight.arrays.types import Array, Rows
from npu_insight.handlers.operator.sheets import Cells, Sheet, formatted, texts_at
from npu_insight.importing.card import Card
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.types.compared import wire_names
from npu_insight.protocol.types.operator import Group, Level, OperatorRow, metric_header
from npu_insight.queries.kernels import measured_kernels, operator_rows, operator_totals
from npu_insight.storage.table import Part
from npu_insight.storage.tables.kernels import KERNELS, METRIC_TEXTS

COMMUNICATION_GROUPS = (Group.COMMUNICATION, Group.COMMUNICATION_TYPE)
SINGLE_GROUPS = (Group.OPERATOR, Group.COMMUNICATION)

_OPERATOR_FIELDS = list(wire_names(OperatorRow))
_OPERATOR_FIGURES = {"start": "", "duration": ".3f", "wait": ".3f", "block_dim": ".0f"}
_OPERATOR_TEXTS = [field for field in _OPERATOR_FIELDS if field not in _OPERATOR_FIGURES]
_GROUP_TEXTS = ["type", "name", "input_shapes", "core"]
_GROUP_TIMES = ["total_time", "avg_time", "max_time", "min_time"]


@dataclass
class OperatorSheet(Sheet):
    """A row for each run of an operator."""

    metrics: pa.Table
    """Named as on the wire; text or numbers."""
    origin: int
    with_metrics: bool

    COST = "duration"
    ABSENT = math.nan

    @property
    def identity(self) -> Sequence[str]:
        return ["name"]

    def pairing_order(self, rows: Rows) -> Rows:
        return rows[np.argsort(self.table["start"].to_numpy()[rows], kind="stable")]

    def figures(self, field: str) -> Array:
        return self._in_unit(field, self.table[field])

    def cells(self, rows: Rows) -> Cells:
        cells = texts_at(self.table.select(_OPERATOR_TEXTS), rows)
        taken = rows_at(self.table.select(list(_OPERATOR_FIGURES)), rows)
        for field, spec in _OPERATOR_FIGURES.items():
            cells[field] = formatted(np.where(rows == ABSENT, np.nan, self._in_unit(field, taken[field])), spec)
        return cells | self._metric_cells(rows if self.with_metrics else np.full_like(rows, ABSENT))

    def contrast(self, field: str, ours: str, theirs: str) -> str:
        if field in self.identity:
            return ours or theirs
        try:
            return f"{ours}->{theirs}" if field in _OPERATOR_TEXTS else f"{float(ours) - float(theirs):.3f}"
        except ValueError:
            return f"{ours}->{theirs}"

    def level(self, rows: Rows) -> Level:
        """Whether these rows have shapes; with no rows, whether the profile has."""
        shapes = self.table["input_shapes"]
        known = shapes.take(rows).to_pylist() if len(rows) else shapes.unique().to_pylist()
        return Level.SHAPES if any(known) else Level.BASIC

    def _in_unit(self, field: str, column: pa.ChunkedArray) -> Array:
        values = sort_keys(column)
        if field == "start":
            return rounded((values - self.origin) / MILLISECOND, 2)
        return values / MICROSECOND if field in ("duration", "wait") else values

    def _metric_cells(self, rows: Rows) -> Cells:
        if not self.metrics.num_columns:
            return {}
        if pa.types.is_dictionary(self.metrics.column(0).type):
            return texts_at(self.metrics, rows)
        taken = rows_at(self.metrics, rows)
        return {name: list(map(_metric_text, taken[name].to_pylist())) for name in taken.column_names}


@dataclass
class GroupSheet(Sheet):
    """A row for each group of operators, the costliest first."""

    group: Group

    COST = "total_time"
    ABSENT = 0

    @property
    def identity(self) -> Sequence[str]:
        return {Group.SHAPE: BY_SHAPE, Group.TYPE: BY_TYPE}.get(self.group, ["type"])

    def cells(self, rows: Rows) -> Cells:
        cells = texts_at(self.table.select(_GROUP_TEXTS), rows)
        if self.group is not Group.SHAPE:
            cells["name"] = cells["input_shapes"] = [""] * len(rows)
        cells["count"] = formatted(values_at(self.figures("count"), rows), "d")
        return cells | {field: formatted(values_at(self.figures(field), rows, np.nan), ".3f") for field in _GROUP_TIMES}

    def contrast(self, field: str, ours: str, theirs: str) -> str:
        if field == "type" and self.group is Group.SHAPE:
            return f"{ours} -> {ours}"  # the name, which both sides share, decides the type
        if field in _GROUP_TEXTS:
            return ours or theirs
        return format(float(ours or 0) - float(theirs or 0), ".0f" if field == "count" else ".3f")


def _metric_text(value: float | None) -> str:
    """Fifteen digits, and a decimal point unless the number is whole."""
    if value is None:
        return ""
    digits, mark, exponent = f"{value:.15g}".partition("e")
    return f"{value:.0f}" if value.is_integer() else f"{digits}{'' if '.' in digits else '.0'}{mark}{exponent}"


async def operator_sheet(workspace: Workspace, card: Card, group: Group) -> OperatorSheet:
    store, rows = await card.store(Part.KERNELS), await operator_rows(card, communication=group in COMMUNICATION_GROUPS)
    if store.has(METRIC_TEXTS):
        table, metrics = await store.table(KERNELS, _OPERATOR_FIELDS), await store.table(METRIC_TEXTS)
    else:
        table = await measured_kernels(card)
        metrics = table.drop_columns(KERNELS.schema.names)
    metrics = metrics.rename_columns([metric_header(name) for name in metrics.column_names])
    metrics = metrics.select(np.unique(metrics.column_names, return_index=True)[1].tolist())
    return OperatorSheet(table, rows, metrics, await workspace.origin(card), group is not Group.COMMUNICATION)


async def group_sheet(card: Card, group: Group) -> GroupSheet:
    keys = BY_SHAPE if group is Group.SHAPE else BY_TYPE
    table = await operator_totals(card, keys, communication=group in COMMUNICATION_GROUPS)
    return GroupSheet(table, np.arange(len(table)), group)

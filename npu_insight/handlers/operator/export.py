"""Saves one of the Operator page's tables."""

import asyncio
import itertools
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import platformdirs
import pyarrow as pa

from npu_insight.errors import StorageError
from npu_insight.handlers.baseline import compared_cards
from npu_insight.handlers.operator.sheets import Cells, Comparison, Query, Sheet, top_count
from npu_insight.handlers.operator.tables import SINGLE_GROUPS, group_sheet, operator_sheet
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.compared import wire_names
from npu_insight.protocol.types.operator import Exported, Group, GroupRow, OperatorRow, TopParams
from npu_insight.spreadsheet import write_csv

_TOTALS = ("count", "total_time", "avg_time", "max_time", "min_time")
_FIELDS = {
    Group.TYPE: ("type", "core", *_TOTALS),
    Group.SHAPE: ("name", "input_shapes", "core", *_TOTALS),
    Group.COMMUNICATION_TYPE: ("type", *_TOTALS),
    Group.OPERATOR: tuple(wire_names(OperatorRow)),
    Group.COMMUNICATION: ("name", "type", "start", "duration", "wait"),
}
_BATCH_ROWS = 4096


@command("operator/exportDetails")
async def export_details(workspace: Workspace, params: TopParams) -> Exported:
    """Write the table, or its differences from the baseline's, to a new CSV file in the downloads folder."""
    cards, group = compared_cards(workspace, params), params.group
    titles = wire_names(OperatorRow if group in SINGLE_GROUPS else GroupRow)
    titles = {field: titles[field] for field in _FIELDS[group]}
    sheets: Sequence[Sheet]
    if group in SINGLE_GROUPS:
        sheets = runs = [await operator_sheet(workspace, card, group) for card in cards]
        metrics = {name for sheet in runs if sheet.with_metrics for name in sheet.metrics.column_names}
        titles |= {name: name for name in sorted(metrics)}
    else:
        sheets = [await group_sheet(card, group) for card in cards]
    stem = f"operator_detail_group_by_{group.value}_{cards[0].rank_id[-60:]}_{int(time.time())}"
    batches = _batches(sheets, Query(top_count(params.top_k)))
    path = await asyncio.to_thread(_save, re.sub(r"[^\w-]", "_", stem, flags=re.ASCII), titles, batches)
    return Exported(str(path))


def _batches(sheets: Sequence[Sheet], query: Query) -> Iterator[Cells]:
    """There is always a first batch, which brings the header."""
    if len(sheets) == 1:
        total, rows = sheets[0].select(query)
        for first in range(0, max(total, 1), _BATCH_ROWS):
            yield sheets[0].cells(rows[first : first + _BATCH_ROWS])
    else:
        comparison = Comparison(*sheets)
        total, pairs = comparison.select(query)
        for first in range(0, max(total, 1), _BATCH_ROWS):
            yield comparison.cells(pairs[first : first + _BATCH_ROWS])[-1]


def _save(stem: str, titles: dict[str, str], batches: Iterator[Cells]) -> Path:
    folder = platformdirs.user_downloads_path()
    path = None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path, file = _create(folder, stem)
        with file:
            for number, cells in enumerate(batches):
                columns = {title: pa.array(cells[field], pa.string()) for field, title in titles.items()}
                write_csv(file, pa.table(columns), header=number == 0)
    except OSError as error:
        if path:
            path.unlink(missing_ok=True)
        raise StorageError(f"cannot write to {folder}: {error.strerror}") from error
    return path


def _create(folder: Path, stem: str) -> tuple[Path, IO[bytes]]:
    """A file that was not there before."""
    number = itertools.count(2)
    path = folder / f"{stem}.csv"
    while True:
        try:
            return path, path.open("xb")
        except FileExistsError:
            path = folder / f"{stem}_{next(number)}.csv"

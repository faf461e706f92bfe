"""The tables as users see them, in SQL, from Python and as Parquet: with text in place of the store's codes."""

from collections.abc import Awaitable, Callable, Sequence

import numpy as np
import pyarrow as pa

from npu_insight.analysis.devices import on_device
from npu_insight.arrays.arrow import to_arrow, to_coded, to_table
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.errors import RequestError
from npu_insight.importing.card import Card
from npu_insight.queries.events import timeline_of
from npu_insight.queries.kernels import measured_kernels
from npu_insight.queries.slice_args import all_args
from npu_insight.storage.table import Column, Part, Table
from npu_insight.storage.tables import all_tables
from npu_insight.storage.tables import timeline as stored
from npu_insight.storage.tables.kernels import KERNELS, LABEL
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Lane


def _kept(table: Table, *names: str) -> list[Column]:
    return [column for name in names for column in table.columns if column.name == name]


_LAYER = Column("layer", LABEL, "What its lane holds: " + ", ".join(f"`{layer}`" for layer in stored.Layer) + ".")
_PROCESS = Column("process", LABEL, "The name of the process that it is shown under.")
_THREAD = Column("thread", LABEL, "The name of its thread, stream or pipe.")

LANES = Table(
    "lanes",
    Part.TIMELINE,
    "The timeline's tree of processes, threads and counters, in display order.",
    (
        Column("id", pa.int32(), "Its number."),
        Column("parent", pa.int32(), "The lane above it in the tree; null at the top."),
        *_kept(stored.LANES, "kind"),
        _LAYER,
        _PROCESS,
        _THREAD,
        *_kept(stored.LANES, "process_id", "thread_id", "device", "group_name", "slices", "samples"),
    ),
)
SLICES = Table(
    "slices",
    Part.TIMELINE,
    "The timeline's events, by lane and then by start.",
    (
        Column("id", pa.int64(), "Its number."),
        Column("name", LABEL, "Its name."),
        *_kept(stored.SLICES, "start", "duration"),
        _LAYER,
        _PROCESS,
        _THREAD,
        Column("category", LABEL, "Its category, such as `cpu_op`."),
        *_kept(stored.SLICES, "lane", "depth"),
    ),
)
SLICE_ARGS = Table(
    "slice_args",
    Part.ARGS,
    "The arguments of the slices that have any.",
    (Column("id", pa.int64(), "The slice."), Column("args", pa.string(), "A JSON object.")),
)
FLOWS = Table(
    "flows",
    Part.FLOWS,
    stored.FLOWS.doc,
    tuple(column for column in stored.FLOWS.columns if not column.name.startswith("in_")),
)
COUNTERS = Table(
    "counters",
    Part.TIMELINE,
    "Sampled values, by lane and then by time.",
    (
        Column("counter", LABEL, "The counter's name."),
        Column("series", LABEL, "Which of its values this is."),
        *_kept(stored.COUNTERS, "time"),
        Column("value", pa.float64(), "The value."),
        _PROCESS,
        *_kept(stored.COUNTERS, "lane"),
    ),
)


def _coded(texts: Sequence[str], rows: Array) -> pa.Array:
    """`texts[rows]`, with each distinct text in the dictionary once."""
    codes: dict[str, int] = {}
    numbers = np.array([codes.setdefault(text, len(codes)) for text in texts], np.int32)
    return to_coded(numbers[rows], list(codes))


def _process(timeline: Timeline, lane: Lane) -> str:
    while not lane.process_name and lane.parent >= 0:
        lane = timeline.lanes[lane.parent]
    return lane.process_name.removesuffix(f" ({lane.process_id})")


def _places(timeline: Timeline, lanes: Array) -> dict[str, pa.Array]:
    return {
        "layer": _coded([lane.layer for lane in timeline.lanes], lanes),
        "process": _coded([_process(timeline, lane) for lane in timeline.lanes], lanes),
        "thread": _coded([lane.thread_name for lane in timeline.lanes], lanes),
    }


async def _lanes(card: Card) -> pa.Table:
    timeline = await timeline_of(card)
    rows, numbers = await timeline.store.table(stored.LANES), np.arange(len(timeline.lanes))
    parent = rows["parent"].to_numpy()
    columns = {name: rows[name] for name in LANES.schema.names if name in rows.column_names}
    return to_table(**columns | _places(timeline, numbers) | {"parent": pa.array(parent, mask=parent < 0)}, id=numbers)


async def _slices(card: Card) -> pa.Table:
    timeline = await timeline_of(card)
    names = ("lane", "start", "duration", "depth", "name", "category")
    columns = dict(zip(names, await timeline.store.arrays(stored.SLICES, *names), strict=True))
    for name in ("name", "category"):
        columns[name] = pa.DictionaryArray.from_arrays(to_arrow(columns[name]), timeline.texts.combine_chunks())
    return to_table(id=np.arange(len(columns["lane"])), **columns, **_places(timeline, columns["lane"]))


async def _flows(card: Card) -> pa.Table:
    return await card.table(stored.FLOWS, FLOWS.schema.names)


async def _counters(card: Card) -> pa.Table:
    timeline = await timeline_of(card)
    found = await timeline.store.arrays(stored.COUNTERS, "lane", "time", "series", "value")
    lane, time, series, value = (column[~np.isnan(found[-1])] for column in found)
    first = np.cumsum([0, *(len(each.series) for each in timeline.lanes)])
    names = _coded([name for each in timeline.lanes for name in each.series], first[lane] + series)
    places = _places(timeline, lane)
    return to_table(
        counter=places["thread"], series=names, time=time, value=value, process=places["process"], lane=lane
    )


_DERIVED: dict[Table, tuple[Table, Callable[[Card], Awaitable[pa.Table]]]] = {
    SLICES: (stored.SLICES, _slices),
    SLICE_ARGS: (stored.SLICES, all_args),
    LANES: (stored.LANES, _lanes),
    FLOWS: (stored.FLOWS, _flows),
    COUNTERS: (stored.COUNTERS, _counters),
}

USER_TABLES = {
    table.name: table
    for table in (
        *(each for each in all_tables().values() if each.public and each.part.home != Part.TIMELINE),
        *_DERIVED,
    )
}


def declared(name: str) -> Table:
    if name not in USER_TABLES:
        raise RequestError(f"there is no table {name!r}; the tables are {', '.join(USER_TABLES)}")
    return USER_TABLES[name]


def parts_behind(table: Table) -> tuple[Part, ...]:
    """What must be imported to read one of `USER_TABLES`."""
    return table.part, Part.METRICS if table is KERNELS else table.part.home


async def table_names(card: Card) -> list[str]:
    """The tables in which this card has rows."""
    return [name for name, table in USER_TABLES.items() if await _has_rows(card, table)]


async def user_table(card: Card, name: str) -> pa.Table:
    """One of `USER_TABLES`. It has no rows if it was never collected."""
    table = declared(name)
    if table not in _DERIVED:
        rows = await (measured_kernels(card) if table is KERNELS else card.table(table))
        if table.part == Part.OPERATOR or "device_id" not in rows.column_names:
            return rows
        own = on_device(rows["device_id"], card.profile.device_id)
        return rows if own.all() else await compute(len(rows), lambda: rows.filter(to_arrow(own)))
    if not await _has_rows(card, table):
        return table.schema.empty_table()
    return table.conform(await _DERIVED[table][1](card))


async def _has_rows(card: Card, table: Table) -> bool:
    source = _DERIVED[table][0] if table in _DERIVED else table
    return (await card.store(source.part)).rows(source) > 0

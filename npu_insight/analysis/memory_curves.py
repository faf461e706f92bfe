"""Curves of memory over time, or over the nodes of a static graph."""

import dataclasses
import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from npu_insight.analysis.comparison import ABSENT, pair_rows
from npu_insight.analysis.rounding import MEGABYTE, MILLISECOND, rounded
from npu_insight.arrays.grouping import group_codes
from npu_insight.arrays.texts import equals, one_of, sort_keys
from npu_insight.arrays.types import Array, Floats, Mask, Rows
from npu_insight.errors import RequestError

BUCKETS = 1000
MAX_CELLS = 1 << 20
"""A chart has a cell for each series at each point, and each series brings points of its own."""
MAX_STREAMS = 256
STATIC_TOTAL = "TOTAL"
NEVER_RELEASED = (1 << 32) - 1


class Owner(enum.Enum):
    """Whose memory a series shows."""

    OPERATORS = enum.auto()
    PROCESS = enum.auto()
    WORKSPACE = enum.auto()
    PTA = enum.auto()
    GE = enum.auto()
    STREAM = enum.auto()
    GRAPH = enum.auto()


@dataclass(frozen=True)
class Series:
    """One line of a chart."""

    owner: Owner
    measure: str
    """`allocated`, `active` or `reserved`."""
    points: Rows
    """Which of the curve's points it has a value at, in order."""
    values: Floats
    """In megabytes, to two decimals."""
    stream: str = ""

    @property
    def peak(self) -> float:
        return float(self.values.max(initial=0))


@dataclass(frozen=True)
class Curve:
    """Series that share an axis."""

    x: Floats
    """In order: milliseconds, or node numbers."""
    series: list[Series]

    def thinned(self, low: float = -math.inf, high: float = math.inf, buckets: int = BUCKETS) -> Rows:
        """The points within a window. Of many, just each series' lowest and highest in each bucket.

        Buckets come in order. One is narrower than a pixel, and its points come series by series.
        Very many series get fewer buckets.
        """
        while len(points := self._thinned(low, high, buckets)) * len(self.series) > MAX_CELLS and buckets > 1:
            buckets //= 2
        return points

    @property
    def cells(self) -> int:
        """The most that a chart of this curve can have."""
        return min(len(self.x), 2 * BUCKETS * len(self.series)) * len(self.series)

    def _thinned(self, low: float, high: float, buckets: int) -> Rows:
        first, stop = int(np.searchsorted(self.x, low)), int(np.searchsorted(self.x, high, "right"))
        if stop - first <= buckets:
            return np.arange(first, stop)
        size = math.ceil((stop - first) / buckets)
        edges = np.append(np.arange(first, stop, size), stop)
        found = [each.points[_extremes(each.values, np.searchsorted(each.points, edges))] for each in self.series]
        points = np.concatenate(found)
        points = points[np.sort(np.unique(points, return_index=True)[1])]
        return points[np.argsort((points - first) // size, kind="stable")]

    def values_at(self, points: Rows) -> list[Floats]:
        """Each series at these points, with NaN where it has no value."""
        columns = []
        for series in self.series:
            places = np.searchsorted(series.points, points).clip(max=len(series.points) - 1)
            column = np.full(len(points), np.nan)
            if len(series.points):
                np.copyto(column, series.values[places], where=series.points[places] == points)
            columns.append(column)
        return columns


@dataclass(frozen=True)
class Records:
    """The rows of the memory records that belong to a card, and its time axis."""

    table: pa.Table
    own: Mask
    origin: int
    process_time_digits: int = 3
    process_shift: int = 0
    """How many nanoseconds later the samples of the whole process are drawn."""

    def of(self, *components: str) -> Mask:
        return self.own & one_of(self.table["component"], components)

    def streamed(self) -> Mask:
        return ~equals(self.table["stream"], "")


_ALL = ("allocated", "active", "reserved")
_ALLOCATORS = (("PTA+GE", "MindSpore+GE"), ("GE",), ("PTA", "MindSpore"))
"""The sums, or else the one allocator that ran: inference has none but the graph engine's."""
_Line = tuple[Owner, Mask, Sequence[str]]


def overall_curve(records: Records) -> Curve:
    """What the framework's allocators hold together, beside the whole process and the workspace."""
    for names in _ALLOCATORS:
        if (operators := records.of(*names)).any():
            break
    measures = ["allocated", "reserved"] * bool(operators.any())
    if (records.own & records.streamed() & ~records.of("PTA")).any():
        measures.insert(1, "active")
    others = [(Owner.PROCESS, records.of("APP"), ["reserved"]), (Owner.WORKSPACE, records.of("WORKSPACE"), _ALL[::2])]
    return _curve(records, [(Owner.OPERATORS, operators, measures), *_present(others)])


def component_curve(records: Records) -> Curve:
    """Each allocator on its own, beside the whole process."""
    allocators = [(Owner.PTA, records.of("PTA"), _ALL), (Owner.GE, records.of("GE"), _ALL)]
    return _curve(records, _present([*allocators, (Owner.PROCESS, records.of("APP"), ["reserved"])]))


def stream_curve(records: Records) -> Curve:
    """The allocators' totals as each stream saw them, with the streams in the order in which they first appear."""
    rows, x = _in_time_order(records, records.of("PTA+GE") & records.streamed())
    streams = records.table["stream"].take(rows)
    codes, count = group_codes([streams])
    if count > MAX_STREAMS:
        raise RequestError(f"memory was recorded on {count:,} streams, and a chart by stream takes {MAX_STREAMS}")
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]) if count else []
    series = [
        Series(
            Owner.STREAM, measure, points, _megabytes(records, measure, rows[points]), streams[int(points[0])].as_py()
        )
        for points in sorted(groups, key=lambda points: int(points[0]))
        for measure in _ALL
    ]
    return Curve(x, series)


def static_curve(blocks: pa.Table) -> Curve:
    """What one static graph holds at each node where that changes, and the total that was planned for it."""
    is_total, sizes = equals(blocks["name"], STATIC_TOTAL), blocks["size"].to_numpy() / MEGABYTE
    used = ~is_total & (sizes != 0)
    nodes = np.concatenate([blocks[column].to_numpy()[used] for column in ("first_node", "last_node")])
    x, codes = np.unique(np.where(nodes >= NEVER_RELEASED, NEVER_RELEASED + 1, nodes), return_inverse=True)
    held = np.cumsum(np.bincount(codes, np.concatenate([sizes[used], -sizes[used]])), dtype=np.float64)
    planned = np.full(len(x), sizes[is_total][0] if is_total.any() else np.nan)
    points = np.arange(len(x))
    lines = [Series(Owner.GRAPH, "allocated", points, held), Series(Owner.GRAPH, "reserved", points, planned)]
    return Curve(x.astype(np.float64), lines)


def merged(ours: Curve, theirs: Curve) -> Curve:
    """Our series and then the baseline's, on one axis."""
    pairs = pair_rows([ours.x], [theirs.x])
    x, series = np.empty(len(pairs)), []
    for curve, rows in ((ours, pairs.compare), (theirs, pairs.baseline)):
        places = np.flatnonzero(rows != ABSENT)
        x[places] = curve.x
        series += [dataclasses.replace(each, points=places[each.points]) for each in curve.series]
    return Curve(x, series)


def _present(lines: Sequence[_Line]) -> list[_Line]:
    return [line for line in lines if line[1].any()]


def _curve(records: Records, lines: Sequence[_Line]) -> Curve:
    drawn = np.zeros_like(records.own)
    for _, mask, _ in lines:
        drawn |= mask
    rows, x = _in_time_order(records, drawn)
    series = []
    for owner, mask, measures in lines:
        points = np.flatnonzero(mask[rows])
        own = rows[points]
        series += [Series(owner, measure, points, _megabytes(records, measure, own)) for measure in measures]
    return Curve(x, series)


def _in_time_order(records: Records, mask: Mask) -> tuple[Rows, Floats]:
    """These rows, sorted by the time that is shown, and that time."""
    rows = np.flatnonzero(mask)
    elapsed = records.table["time"].to_numpy()[rows] - records.origin
    x = rounded(elapsed / MILLISECOND, 3)
    if records.process_time_digits != 3 or records.process_shift:
        process = records.of("APP")[rows]
        x[process] = rounded((elapsed[process] + records.process_shift) / MILLISECOND, records.process_time_digits)
    order = np.argsort(x, kind="stable")
    return rows[order], x[order]


def _megabytes(records: Records, measure: str, rows: Rows) -> Floats:
    return rounded(sort_keys(records.table[measure].take(rows)) / MEGABYTE, 2)


def _extremes(values: Array, edges: Rows) -> Rows:
    """Where the lowest and the highest value first stand, between each two edges."""
    sizes = np.diff(edges)
    starts, sizes = (edges[:-1] - edges[0])[sizes > 0], sizes[sizes > 0]
    values, found = values[edges[0] : edges[-1]], []
    for extreme in (np.minimum, np.maximum):
        hits = np.flatnonzero(values == np.repeat(extreme.reduceat(values, starts), sizes))
        found.append(hits[np.searchsorted(hits, starts)])
    return np.asarray(np.sort(np.concatenate(found)) + edges[0])

"""Reads the event store. Times are absolute nanoseconds, and a question reads only the chunks that it needs."""

import itertools
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.arrays.intervals import Intervals
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.storage.store import Store
from npu_insight.storage.tables.timeline import COUNTERS, LANES, NAMES, RUNS, SLICES, Layer
from npu_insight.storage.timeline.indexes import BUSY, BUSY_KEY, NAME_RUNS
from npu_insight.storage.timeline.slices import Lane, Samples, Slices
from npu_insight.storage.timeline.traits import TRAITS_KEY, Traits

EARLIEST, LATEST = -(1 << 62), 1 << 62

_COLUMNS = Slices.__slots__[1:]


class Timeline:
    """The lanes of one store, and the way to their slices and counters."""

    def __init__(self, store: Store, lanes: list[Lane], names: pa.ChunkedArray, runs: list[Array], traits: Traits):
        self.store = store
        self.lanes = lanes
        """In display order; a lane's number is its place here."""
        self.texts = names
        self.names: Array = np.array(names.to_pylist(), object)
        """The text of each code, for names, categories and colours alike."""
        self.traits = traits
        self._run_first, self._run_rows, self._run_start, self._run_end = runs
        self._children: dict[int, list[Lane]] = {}
        self._groups: dict[str, list[Lane]] = {}
        for lane in lanes:
            self._children.setdefault(lane.parent, []).append(lane)
            if lane.kind in ("process", "label"):
                self._groups.setdefault(lane.process_id, []).append(lane)
        self._threads = {(lane.process_id, lane.thread_id): lane for lane in reversed(lanes) if lane.kind == "thread"}
        filled = sorted((lane.first_slice, lane.number) for lane in lanes if lane.slices)
        self._lane_first, self._lane_number = np.array(filled, np.int64).reshape(-1, 2).T.copy()
        self.searchable = self.lane_mask(lane for lane in lanes if lane.searchable)
        self.nbytes = 2 * names.nbytes + 64 * len(names) + 1024 * len(lanes)

    @classmethod
    async def of(cls, store: Store) -> "Timeline":
        """The store's timeline, which has no lanes if none was collected."""

        async def read() -> Timeline:
            lanes, names = await store.table(LANES), (await store.table(NAMES))["text"]
            runs = await store.arrays(RUNS, "first_slice", "slices", "start", "end")
            traits = await store.document(TRAITS_KEY, Traits) or Traits()
            return await compute(100 * len(lanes) + len(names), lambda: cls(store, _lanes(lanes), names, runs, traits))

        return await store.memo(LANES, read)

    def thread(self, process_id: str, thread_id: str) -> Lane | None:
        """The lane of slices with these ids."""
        return self._threads.get((process_id, thread_id))

    def groups(self, process_id: str) -> list[Lane]:
        """The processes and labels with this id."""
        return self._groups.get(process_id, [])

    def children(self, lane: Lane | None) -> list[Lane]:
        """The lanes right below this one; with None, those at the top."""
        return self._children.get(lane.number if lane else -1, [])

    def below(self, lane: Lane) -> list[Lane]:
        """This lane and all that are below it, in display order."""
        return [lane, *itertools.chain.from_iterable(map(self.below, self.children(lane)))]

    def operators_beside(self, lane: Lane) -> Lane:
        """For a Python stack, the lane of the same thread's operators; otherwise the lane itself."""
        if lane.layer != Layer.PYTHON_STACK or lane.parent < 0:
            return lane
        parent = self.lanes[lane.parent]
        near = [parent, *self.children(parent)]
        return next((it for it in near if it.kind == "thread" and it.layer != Layer.PYTHON_STACK), lane)

    def python_stacks(self, lane: Lane) -> list[Lane]:
        """The lanes of the Python calls that this lane's thread made."""
        near = self.children(lane)
        if lane.layer == Layer.FRAMEWORK and lane.parent >= 0:
            near = near + self.children(self.lanes[lane.parent])
        return [other for other in near if other is not lane and self.operators_beside(other) is lane]

    def lane_numbers(self, ids: Array) -> Array:
        """The lane of each of these slices."""
        numbers: Array = self._lane_number[self._lane_first.searchsorted(ids, "right") - 1]
        return numbers

    def lanes_of(self, ids: Array) -> list[Lane]:
        return [self.lanes[number] for number in self.lane_numbers(ids).tolist()]

    def has_slice(self, number: int) -> bool:
        return 0 <= number < self.store.rows(SLICES)

    def named(self, name: str) -> Array:
        """For each code, whether its text is `name`."""
        found: Array = pc.equal(self.texts, name).to_numpy()
        return found

    async def slices(self, lane: Lane, start: int = EARLIEST, end: int = LATEST) -> Slices:
        """The lane's slices that overlap or touch this stretch of time, sorted by start."""
        (found,) = await self.slices_by_lane([lane], start, end)
        return found

    async def slices_by_lane(self, lanes: Sequence[Lane], start: int = EARLIEST, end: int = LATEST) -> list[Slices]:
        """`slices` for each of several lanes, in one read."""
        spans = [self._spans(lane, start, end) for lane in lanes]
        size = SLICES.chunk_rows
        chunks = await self._chunks({first // size for each in spans for first, _ in each})

        def cut(first: int, stop: int) -> Slices:
            rows = slice(first % size, (stop - 1) % size + 1)
            return Slices(np.arange(first, stop), *(column[rows] for column in chunks[first // size]))

        def gather() -> list[Slices]:
            return [Slices.join([cut(*span).within(start, end) for span in each]) for each in spans]

        return await compute(len(chunks) * size // 8, gather)

    async def all_slices(self, lanes: Iterable[Lane], start: int = EARLIEST, end: int = LATEST) -> Slices:
        """The slices of several lanes, one lane after another."""
        parts = await self.slices_by_lane(list(lanes), start, end)
        return await compute(sum(map(len, parts)) // 8, lambda: Slices.join(parts))

    async def take(self, ids: Array) -> Slices:
        """The slices with these ids, in this order."""
        return Slices(ids, *await self.columns(_COLUMNS, ids))

    async def columns(self, names: Sequence[str], ids: Array) -> list[Array]:
        """Any columns of the table of slices, such as `category`, for the slices with these ids."""
        if not len(ids):
            return [np.empty(0, np.int64) for _ in names]
        chunk, row = np.divmod(ids, SLICES.chunk_rows)
        needed = np.bincount(chunk) > 0
        found = await self.store.chunks(SLICES, names, np.flatnonzero(needed).tolist())
        if len(found[0]) == 1:
            return [chunks[0][row] for chunks in found]
        places = (np.cumsum(needed) - 1)[chunk]
        return await compute(len(ids), lambda: _gather(found, places, row))

    async def matching(self, wanted: Array, lanes: Iterable[Lane] | None = None) -> Slices:
        """The slices whose name's code is true in `wanted`, in order of id: on these lanes, or on all."""
        lane, chunk, name = await self.store.arrays(NAME_RUNS, "lane", "chunk", "name")
        allowed = self.lane_mask(self.lanes if lanes is None else lanes)
        return await self.matching_in(chunk[wanted[name] & allowed[lane]], wanted, allowed)

    async def matching_in(self, chunks: Array, wanted: Array, allowed: Array) -> Slices:
        """Of the slices in these chunks, those with a wanted name on an allowed lane, in order of id."""
        loaded = await self._chunks(chunks.tolist())

        def pick(chunk: int, columns: Sequence[Array]) -> Slices:
            rows = np.flatnonzero(wanted.take(columns[-1]))
            found = Slices(rows + chunk * SLICES.chunk_rows, *(column[rows] for column in columns))
            return found if allowed.all() else found[allowed[self.lane_numbers(found.id)]]

        work = len(loaded) * SLICES.chunk_rows // 8
        return await compute(work, lambda: Slices.join([pick(*item) for item in loaded.items()]))

    def lane_mask(self, lanes: Iterable[Lane]) -> Array:
        """For each lane's number, whether it is one of these."""
        mask = np.zeros(len(self.lanes), bool)
        mask[[lane.number for lane in lanes]] = True
        return mask

    async def slice_at(self, name: str, time: int) -> tuple[Lane, Slices] | None:
        """The slice of this name that was running at this time, the latest if several were, and its lane."""
        wanted = self.named(name)
        chunk, code, first, last, longest = await self.store.arrays(
            NAME_RUNS, "chunk", "name", "first", "last", "longest"
        )
        near = chunk[wanted[code] & (first <= time) & (last + longest >= time)]
        found = await self.matching_in(near, wanted, self.lane_mask(self.lanes))
        found = found[(found.start <= time) & (found.end >= time)]
        if not len(found):
            return None
        found = found[found.start.argmax(0, keepdims=True)]
        return self.lanes_of(found.id)[0], found

    async def python_depths(self, lane: Lane, times: Array) -> Array:
        """How many Python calls of this lane's thread were under way at each of these times."""

        async def read() -> tuple[Array, Array]:
            calls = await self.all_slices(self.python_stacks(lane))
            return await compute(len(calls), lambda: (np.sort(calls.start, kind="stable"), np.sort(calls.end)))

        starts, ends = await self.store.memo((Layer.PYTHON_STACK, lane.number), read)
        running: Array = starts.searchsorted(times, "right") - ends.searchsorted(times)
        return running

    async def arg_numbers(self, ids: Array) -> Array:
        """Where the arguments of these slices are. The numbers also order the slices as the input lists them."""
        return (await self.columns(["args"], ids))[0]

    async def counter(self, lane: Lane) -> Samples:
        """All samples of a counter."""

        async def read() -> Samples:
            width = max(1, len(lane.series))
            rows = lane.first_value, lane.first_value + lane.samples * len(lane.series)
            time, values, decimals = await self.store.between(COUNTERS, ("time", "value", "decimals"), *rows)
            return Samples(np.ascontiguousarray(time[::width]), values.reshape(-1, width), decimals.reshape(-1, width))

        return await self.store.memo((COUNTERS, lane.number), read)

    async def busy(self, lane: Lane) -> Intervals:
        """The starts and ends of the stretches in which anything ran below a process or label."""

        async def read() -> Intervals:
            places = await self.store.document(BUSY_KEY, dict[int, tuple[int, int]]) or {}
            return Intervals(*await self.store.between(BUSY, ("start", "end"), *places.get(lane.number, (0, 0))))

        return await self.store.memo((BUSY, lane.number), read)

    def _spans(self, lane: Lane, start: int, end: int) -> list[tuple[int, int]]:
        """The first row, and the row after the last, of each of the lane's runs that reaches into the stretch."""
        runs = slice(*self._run_first.searchsorted([lane.first_slice, lane.first_slice + lane.slices]))
        needed = (self._run_start[runs] <= end) & (self._run_end[runs] >= start)
        first = self._run_first[runs][needed]
        return list(zip(first.tolist(), (first + self._run_rows[runs][needed]).tolist(), strict=True))

    async def _chunks(self, indexes: Iterable[int]) -> dict[int, Sequence[Array]]:
        order = sorted(set(indexes))
        return dict(zip(order, zip(*await self.store.chunks(SLICES, _COLUMNS, order), strict=True), strict=True))


def _lanes(table: pa.Table) -> list[Lane]:
    rows = [
        {"number": number} | {column: value for column, value in row.items() if value is not None}
        for number, row in enumerate(table.to_pylist())
    ]
    return msgspec.convert(rows, list[Lane], strict=False)


def _gather(columns: list[list[Array]], places: Array, rows: Array) -> list[Array]:
    """From each column, row `rows[i]` of its chunk `places[i]`."""
    order = np.argsort(places, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(places[order])) + 1)
    found = [np.empty(len(rows), chunks[0].dtype) for chunks in columns]
    for place, group in enumerate(groups):
        within = rows[group]
        for column, chunks in zip(found, columns, strict=True):
            column[group] = chunks[place][within]
    return found

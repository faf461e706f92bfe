"""Finding slices by name."""

from dataclasses import dataclass

import numpy as np

from npu_insight.analysis.paging import page_rows, page_slice
from npu_insight.arrays.grouping import extremes
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.errors import RequestError
from npu_insight.handlers.timeline.listing import page_of, sort_column
from npu_insight.handlers.timeline.view import View
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.common import PageParams
from npu_insight.protocol.types.timeline import LaneRef
from npu_insight.protocol.types.timeline_lists import (
    CardCount,
    FoundSlice,
    SearchCountBody,
    SearchPageBody,
    SearchPageParams,
    SearchParams,
    SearchSliceBody,
    SearchSliceParams,
)
from npu_insight.queries.search import name_ranks, names_like
from npu_insight.storage.timeline.indexes import NAME_RUNS
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Lane, Slices
from npu_insight.storage.timeline.ties import quicksort_order

MAX_LOCKED_RANGES = 64
"""Each is read by itself. The front end locks one range, on any number of lanes."""
_FEW_MATCHES = 1000


@command("search/count")
async def count(workspace: Workspace, params: SearchParams) -> SearchCountBody:
    """How many slices of a card match.

    The front end asks every card in turn, so one that failed or awaits `parse/cards` has no matches.
    """
    if workspace.is_blank(workspace.card(params.rank_id, params.db_path)):
        return SearchCountBody(0, [])
    view = await View.of(workspace, params)
    total = (await _search(view, params)).count
    return SearchCountBody(total, [CardCount(params.rank_id or view.card.rank_id, view.card.db_path, total)])


@command("search/slice")
async def nth_match(workspace: Workspace, params: SearchSliceParams) -> SearchSliceBody:
    """Where one of the matches is."""
    view = await View.of(workspace, params)
    matches = await _search(view, params)
    if not 1 <= params.index <= matches.count:
        raise RequestError(f"there is no match {params.index}: {matches.count} slices match")
    found = await matches.page(PageParams(current=params.index, page_size=1))
    (lane,) = view.timeline.lanes_of(found.id)
    return SearchSliceBody(
        rank_id=params.rank_id or view.card.rank_id,
        db_path=view.card.db_path,
        id=str(found.id[0]),
        pid=lane.process_id,
        tid=lane.thread_id,
        meta_type=lane.meta_type,
        start_time=int(found.start[0]) - view.origin,
        duration=int(found.duration[0]),
        depth=int(found.depth[0]),
    )


@command("search/all/slices")
async def all_matches(workspace: Workspace, params: SearchPageParams) -> SearchPageBody:
    """A page of the matches."""
    view = await View.of(workspace, params)
    matches = await _search(view, params)
    as_listed = view.timeline.traits.pages_as_listed and not params.metadata_list
    page = await (_page_as_listed(view.timeline, matches, params) if as_listed else matches.page(params))
    rank, path = params.rank_id or view.card.rank_id, view.card.db_path
    columns = page.id, view.timeline.names[page.name], page.start - view.origin, page.duration
    lanes = view.timeline.lanes_of(page.id)
    rows = [
        FoundSlice(
            str(number),
            name,
            start,
            duration,
            lane.process_id,
            _thread(view, lane),
            view.told_type(lane),
            rank,
            rank,
            path,
        )
        for lane, number, name, start, duration in zip(lanes, *(column.tolist() for column in columns), strict=True)
    ]
    return SearchPageBody(rows, matches.count, path, params.page_size, params.page)


@dataclass
class _Listed:
    """Matches that have been read."""

    view: View
    slices: Slices

    @property
    def count(self) -> int:
        return len(self.slices)

    async def page(self, params: PageParams) -> Slices:
        return await page_of(self.view, self.slices, params)


@dataclass
class _Indexed:
    """Matches that are known from the index alone. `rows` are its rows of a wanted name on an allowed lane."""

    view: View
    wanted: Array
    allowed: Array
    rows: Array
    count: int

    async def page(self, params: PageParams) -> Slices:
        """The first `n` matches are in the `n` chunks whose best matches come first, so only those are read."""
        timeline = self.view.timeline
        (chunk,) = await timeline.store.arrays(NAME_RUNS, "chunk")
        chunks, slot = np.unique(chunk[self.rows], return_inverse=True)
        needed = page_slice(params.page, params.page_size).stop
        if needed < len(chunks) and (keys := await self._best_keys(params)) is not None:
            best = extremes(slot, keys, len(chunks))[params.descending]
            chunks = chunks[page_rows(best, 1, needed, descending=params.descending)]
        return await page_of(self.view, await timeline.matching_in(chunks, self.wanted, self.allowed), params)

    async def _best_keys(self, params: PageParams) -> Array | None:
        timeline = self.view.timeline
        if params.order_by == "name":
            (name,) = await timeline.store.arrays(NAME_RUNS, "name")
            return (await name_ranks(timeline)).take(name[self.rows])
        pair = {"duration": ("shortest", "longest"), "timestamp": ("first", "last")}.get(params.order_by or "timestamp")
        return (await timeline.store.arrays(NAME_RUNS, pair[params.descending]))[0].take(self.rows) if pair else None


async def _page_as_listed(timeline: Timeline, matches: _Listed | _Indexed, params: PageParams) -> Slices:
    """The page in the input's order. Among few matches, those that tie at its edge fall as in MindStudio Insight."""

    async def as_listed(slices: Slices) -> Slices:
        return slices[(await timeline.arg_numbers(slices.id)).argsort(kind="stable")]

    if not 0 < matches.count <= _FEW_MATCHES:
        return await as_listed(await matches.page(params))
    found = await as_listed(await matches.page(PageParams(page_size=matches.count)))
    keys = await sort_column(timeline, found, params.order_by)
    order = quicksort_order(~keys if params.descending else keys, np.array([0, len(keys)]))
    return found[np.sort(order[page_slice(params.page, params.page_size)])]


async def _search(view: View, params: SearchParams | SearchPageParams) -> _Listed | _Indexed:
    timeline = view.timeline
    wanted = await names_like(timeline, params.search_content, exact=params.is_match_exact, case=params.is_match_case)
    if params.name_filter:
        wanted = wanted & await names_like(timeline, params.name_filter)
    if params.metadata_list:
        return _Listed(view, await _locked(view, wanted, params.metadata_list))
    lane, name, counts = await timeline.store.arrays(NAME_RUNS, "lane", "name", "count")
    rows = np.flatnonzero(wanted.take(name) & timeline.searchable.take(lane))
    return _Indexed(view, wanted, timeline.searchable, rows, int(counts[rows].sum()))


async def _locked(view: View, wanted: Array, refs: list[LaneRef]) -> Slices:
    """The wanted slices that lie wholly in a locked range."""
    ranges: dict[tuple[int, int], list[tuple[str, str]]] = {}
    for ref in filter(view.owns, refs):
        ranges.setdefault(view.window(ref.lock_start_time, ref.lock_end_time), []).append((ref.pid, ref.tid))
    if len(ranges) > MAX_LOCKED_RANGES:
        raise RequestError(f"{len(ranges):,} ranges of time are locked, and the limit is {MAX_LOCKED_RANGES}")
    parts = []
    for (start, end), ids in ranges.items():
        slices = await view.timeline.all_slices((lane for lane in view.threads(ids) if lane.searchable), start, end)
        parts.append((slices, start, end))

    def pick() -> Slices:
        found = Slices.join(
            [it[wanted.take(it.name) & (it.start >= low) & (it.end <= high)] for it, low, high in parts]
        )
        return found[np.unique(found.id, return_index=True)[1]]

    return await compute(sum(len(part[0]) for part in parts) // 4, pick)


def _thread(view: View, lane: Lane) -> str:
    return lane.thread_id if view.timeline.traits.typed_lanes else view.timeline.operators_beside(lane).thread_id

"""Finds a card's lanes, slices, arrows and kernels for the other questions."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from npu_insight.analysis.views.launches import Links
from npu_insight.analysis.views.window import Window
from npu_insight.arrays.texts import matches, sort_keys
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.importing.card import Card
from npu_insight.storage.table import Part
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.args import Args, parse_args, read_args, read_fields
from npu_insight.storage.timeline.flows import read_flows
from npu_insight.storage.timeline.indexes import NAME_RUNS
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Lane, Slices


async def timeline_of(card: Card) -> Timeline:
    return await Timeline.of(await card.store(Part.TIMELINE))


def own_lanes(card: Card, timeline: Timeline) -> list[Lane]:
    """The host's lanes and those of the card's device; all of them, if the card names no device among them."""
    device = card.profile.device_id
    if not any(str(lane.device) == device for lane in timeline.lanes):
        return timeline.lanes
    return [lane for lane in timeline.lanes if lane.device is None or str(lane.device) == device]


def threads(card: Card, timeline: Timeline, *layers: Layer) -> list[Lane]:
    """The card's lanes of slices in these layers."""
    return [lane for lane in own_lanes(card, timeline) if lane.kind == "thread" and lane.layer in layers]


async def named(timeline: Timeline, pattern: str, lanes: Sequence[Lane]) -> Slices:
    """The slices whose names hold a regular expression, lane by lane."""

    async def read() -> Slices:
        return await timeline.matching(matches(timeline.texts, pattern), lanes)

    return await timeline.store.memo((named, pattern, *(lane.number for lane in lanes)), read)


async def beginning_near(timeline: Timeline, name: str, time: int, tolerance: int) -> Slices:
    """The slices of this name that begin within `tolerance` of `time`."""
    wanted = timeline.named(name)
    chunk, code, first, last = await timeline.store.arrays(NAME_RUNS, "chunk", "name", "first", "last")
    near = Window(time - tolerance, time + tolerance)
    chunks = chunk[wanted[code] & near.touches(first, last)]
    found = await timeline.matching_in(chunks, wanted, timeline.lane_mask(timeline.lanes))
    return found[near.holds(found.start, found.start)]


def touching(slices: Slices, window: Window) -> Slices:
    inside = window.touches(slices.start, slices.end)
    return slices if inside.all() else slices[inside]


def kernels_touching(kernels: pa.Table, window: Window) -> Array:
    """For each kernel, whether any of it is inside the window."""
    start = sort_keys(kernels["start"])
    return window.touches(start, start + sort_keys(kernels["duration"]))


async def arrows(card: Card, category: str) -> Links:
    source, target, *_ = await read_flows(await card.store(Part.FLOWS), category)
    return Links(source.slice, source.time, target.slice, target.time)


async def args_of(card: Card, slices: Slices, *, shown: bool = True) -> list[Args]:
    """Each slice's arguments. A trace's are left as written unless `shown`."""
    numbers = await (await timeline_of(card)).arg_numbers(slices.id)
    return await read_args(await card.store(Part.ARGS), numbers, shown=shown)


async def arguments(card: Card, slices: Slices) -> list[dict[str, Any]]:
    """Each slice's arguments, with their keys in lower case."""
    found = await args_of(card, slices, shown=False)
    return await compute(100 * len(found), lambda: [parse_args(args.text) for args in found])


async def fields(card: Card, slices: Slices, *wanted: Collection[str]) -> list[Array]:
    """`read_fields` of these slices."""
    if not len(slices):  # there is no need to wait for the arguments' import
        return [np.empty(0, object) for _ in wanted]
    numbers = await (await timeline_of(card)).arg_numbers(slices.id)
    return await read_fields(await card.store(Part.ARGS), numbers, wanted)

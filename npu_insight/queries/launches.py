"""The way of each kernel from Python to the device."""

import numpy as np

from npu_insight.analysis.views import launches as names
from npu_insight.analysis.views.latency import Latencies, measure
from npu_insight.analysis.views.launches import Chains, Links, enclosing, enclosing_on_thread, launches_inside
from npu_insight.analysis.views.window import ALWAYS, Window
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.importing.card import Card
from npu_insight.queries.events import arrows, named, threads, timeline_of, touching
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Slices


async def launch_latencies(card: Card, window: Window = ALWAYS) -> Latencies:
    """A chain for each launch by aclop and each aclnn kernel, as far as the slices in the window can trace it."""
    timeline = await timeline_of(card)

    async def trace() -> Latencies:
        chains = await _Tracer(card, timeline, window).chains()
        return await compute(8 * len(chains), lambda: measure(chains))

    return await timeline.store.memo((launch_latencies, card.profile.device_id, window), trace)


class _Tracer:
    """Links are arrays of slice ids, with -1 where there is none."""

    def __init__(self, card: Card, timeline: Timeline, window: Window) -> None:
        self._card, self._timeline, self._window = card, timeline, window

    async def chains(self) -> Chains:
        api, launch, task, compiled = await self._device_side()
        dequeue = await self._round(api, names.DEQUEUE, Layer.FRAMEWORK)
        enqueue = (await self._arrows("async_task_queue", names.ENQUEUE, Layer.FRAMEWORK)).sources(dequeue)
        op = await self._round(enqueue, names.PYTHON_OP, Layer.FRAMEWORK, on_thread=True)
        inner = np.where(op >= 0, op, enqueue)
        call = await self._round(inner, names.PYTHON_CALL, Layer.FRAMEWORK, Layer.PYTHON_STACK, on_thread=True)
        ids = np.array([call, op, enqueue, dequeue, api, launch, task], np.int64)
        found = await self._timeline.take(ids[ids >= 0])
        start, end, name = np.zeros((3, *ids.shape), np.int64)
        start[ids >= 0], end[ids >= 0], name[ids >= 0] = found.start, found.end, found.name
        return Chains(ids, start, end, name, compiled)

    async def _device_side(self) -> list[Array]:
        """The CANN call, launch and task of each chain, and whether it is aclop's. Those of aclop come first."""
        to_device = await self._arrows("HostToDevice", names.LAUNCH, Layer.CANN)
        calls, launches = await self._named(names.ACLOP, Layer.CANN), await self._named(names.LAUNCH, Layer.CANN)
        api, launch = await compute(len(launches), lambda: launches_inside(calls, launches))
        aclop = api, launch, to_device.targets(launch), np.ones(len(api), bool)
        tasks = await self._named(names.ACLNN, Layer.HARDWARE)
        task = tasks.id[np.argsort(tasks.start, kind="stable")]
        if self._timeline.traits.launches_from_host:
            from_python = await self._arrows("async_npu", names.PYTHON_OP, Layer.FRAMEWORK)
            task = task[(to_device.sources(task) >= 0) | (from_python.sources(task) >= 0)]
        launch = to_device.sources(task)
        aclnn = await self._round(launch, names.ACLNN, Layer.CANN), launch, task, np.zeros(len(task), bool)
        return [np.concatenate(pair) for pair in zip(aclop, aclnn, strict=True)]

    async def _arrows(self, category: str, pattern: str, layer: Layer) -> Links:
        """The flows that reach the window; or, tracing from the host, that leave its slices of such a name."""
        found = await arrows(self._card, category)
        if self._timeline.traits.launches_from_host:
            return found.leaving(await self._named(pattern, layer))
        found = found.ending_in(self._window)
        # A flow that starts after the last slice of its lane began has lost its own slice to the capture's end.
        ends = np.array([lane.first_slice + lane.slices - 1 for lane in self._timeline.lanes], np.int64)
        (last_start,) = await self._timeline.columns(["start"], ends[self._timeline.lane_numbers(found.source)])
        return found.where(found.source_time <= last_start)

    async def _named(self, pattern: str, *layers: Layer) -> Slices:
        lanes = threads(self._card, self._timeline, *layers)
        return touching(await named(self._timeline, pattern, lanes), self._window)

    async def _round(self, ids: Array, pattern: str, *layers: Layer, on_thread: bool = False) -> Array:
        """The innermost slice of such a name round each of these."""
        outer, inner = await self._named(pattern, *layers), await self._timeline.take(ids[ids >= 0])

        def search() -> Array:
            if on_thread:
                return enclosing_on_thread(outer, self._threads(outer), inner, self._threads(inner))
            return enclosing(outer, inner)

        found = np.full(len(ids), -1, np.int64)
        found[ids >= 0] = await compute(len(outer) + len(inner), search)
        return found

    def _threads(self, slices: Slices) -> Array:
        """A number that a thread's lane of operators and its lane of Python frames share."""
        numbers = np.array([self._timeline.operators_beside(lane).number for lane in self._timeline.lanes], np.int64)
        threads: Array = numbers[self._timeline.lane_numbers(slices.id)]
        return threads

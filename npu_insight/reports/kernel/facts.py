"""Reads what a kernel's report is made from."""

from collections.abc import Iterable

import pyarrow as pa

from npu_insight.analysis.kernel import code, counters, trace
from npu_insight.analysis.kernel.summary import Kernel
from npu_insight.errors import InputError
from npu_insight.importing.card import Card
from npu_insight.queries.events import timeline_of
from npu_insight.storage.table import Part, Table
from npu_insight.storage.tables.operator import INSTRUCTIONS
from npu_insight.storage.tables.timeline import Layer


async def read_kernel(card: Card) -> Kernel:
    """What is damaged is left out; the card's health names it. Counters come before what a trace shows."""
    found = await _tables(card, (*counters.TABLES, *code.TABLES))
    kernel = counters.summarise(found)
    kernel.code = code.rank_code(found)
    if cores := await _traced_cores(card):
        kernel.duration = kernel.duration or trace.duration(cores)
        kernel.overlap = [trace.overlap(core) for core in cores]
        if not kernel.pipes:
            kernel.cores = trace.core_times(cores)
            kernel.pipes = trace.pipe_uses(cores, code.transfer_sizes(found[INSTRUCTIONS]))
    return kernel


async def _tables(card: Card, tables: Iterable[Table]) -> dict[Table, pa.Table]:
    store, found = await card.store(Part.OPERATOR), {}
    for table in tables:
        try:
            found[table] = await store.table(table)
        except InputError:
            found[table] = table.schema.empty_table()
    return found


async def _traced_cores(card: Card) -> list[trace.CoreTrace]:
    """A whole kernel's trace has a process for each core; one core's trace has a process for each pipe."""
    try:
        timeline = await timeline_of(card)
    except InputError:
        if not card.profile.provides(Part.OPERATOR):
            raise
        return []
    works = trace.is_work(timeline.names)
    cores: dict[str, trace.CoreTrace] = {}
    for lane in timeline.lanes:
        process = timeline.lanes[lane.parent].process_name if lane.parent >= 0 else ""
        by_pipe = trace.pipe_named(process)
        if lane.slices and lane.layer == Layer.PIPE and (pipe := by_pipe or trace.pipe_named(lane.thread_name)):
            name = "core" if by_pipe else process
            slices = await timeline.slices(lane)
            cores.setdefault(name, trace.CoreTrace(name)).add(pipe, slices.start, slices.end, works[slices.name])
    return [core for core in cores.values() if core.span]

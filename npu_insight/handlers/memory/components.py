"""The peaks of the CANN components."""

import math

import numpy as np
import pyarrow as pa

from npu_insight.analysis.memory_peaks import component_peaks
from npu_insight.analysis.rounding import MEGABYTE
from npu_insight.compute import compute
from npu_insight.handlers.memory.listing import Contrast, Listing, scaled, since
from npu_insight.handlers.memory.source import Source, sources
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.compared import ComparedPageParams
from npu_insight.protocol.types.memory import ComponentPage, ComponentRow, component_headings
from npu_insight.storage.tables.memory import MODULE_MEMORY

SMALLEST_PEAK = 100 * MEGABYTE


@command("Memory/view/component")
async def components(workspace: Workspace, params: ComparedPageParams) -> ComponentPage:
    """Each component that reserved 100 MB or more: its peak, and when it first got there."""
    listings = [await _listing(source, params.is_compare) for source in await sources(workspace, params)]
    headings = component_headings(params.is_compare)
    if params.is_compare:
        contrast = Contrast.of(*listings)
        return ComponentPage(len(contrast.pairs), contrast.page(params), headings)
    return ComponentPage(len(listings[0].rows), listings[0].page(params), headings)


async def _listing(source: Source, compared: bool) -> Listing[ComponentRow]:
    async def find() -> pa.Table:
        samples, own = await source.table(MODULE_MEMORY)
        return await compute(len(own), lambda: component_peaks(samples.filter(own), SMALLEST_PEAK))

    peaks = await source.store.memo(("component peaks", source.device), find)
    digits = (await source.precision()).size_digits if compared else 2
    figures = {"time": since(source.origin), "reserved": scaled(MEGABYTE, digits)}
    return Listing(ComponentRow, peaks, np.arange(len(peaks)), ["component"], figures, {"time": -math.inf})

"""The peaks of the CANN components."""

import math

import numpy as np

from npu_insight.analysis.rounding import MEGABYTE
from npu_insight.handlers.baseline import memory_sources
from npu_insight.handlers.memory.listing import Contrast, Listing, scaled, since
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.compared import ComparedPageParams
from npu_insight.protocol.types.memory import ComponentPage, ComponentRow, component_headings
from npu_insight.queries.memory import MemorySource

SMALLEST_PEAK = 100 * MEGABYTE


@command("Memory/view/component")
async def components(workspace: Workspace, params: ComparedPageParams) -> ComponentPage:
    """Each component that reserved 100 MB or more: its peak, and when it first got there."""
    listings = [await _listing(source, params.is_compare) for source in await memory_sources(workspace, params)]
    headings = component_headings(params.is_compare)
    if params.is_compare:
        contrast = Contrast.of(*listings)
        return ComponentPage(len(contrast.pairs), contrast.page(params), headings)
    return ComponentPage(len(listings[0].rows), listings[0].page(params), headings)


async def _listing(source: MemorySource, compared: bool) -> Listing[ComponentRow]:
    peaks = await source.component_peaks(SMALLEST_PEAK)
    digits = (await source.precision()).size_digits if compared else 2
    figures = {"time": since(source.origin), "reserved": scaled(MEGABYTE, digits)}
    return Listing(ComponentRow, peaks, np.arange(len(peaks)), ["component"], figures, {"time": -math.inf})

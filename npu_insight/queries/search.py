"""Slices by their names: which names match a text, and how names sort."""

import numpy as np
import pyarrow.compute as pc

from npu_insight.arrays.arrow import to_texts
from npu_insight.arrays.texts import sort_keys
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Slices


async def names_like(timeline: Timeline, text: str, *, exact: bool = False, case: bool = False) -> Array:
    """For each code, whether its text holds, or with `exact` is, the literal `text`."""
    work = timeline.texts.nbytes // 64
    texts = timeline.texts
    if not case:
        texts = await timeline.store.memo(names_like, lambda: compute(work, lambda: pc.utf8_lower(timeline.texts)))
        text = pc.utf8_lower(to_texts([text]))[0].as_py()
    return await compute(work, lambda: np.asarray(pc.equal(texts, text) if exact else pc.match_substring(texts, text)))


async def having_name(slices: Slices, wanted: Array) -> Slices:
    """Those whose name's code is true in `wanted`."""
    return await compute(len(slices) // 8, lambda: slices[np.flatnonzero(wanted.take(slices.name))])


async def name_ranks(timeline: Timeline) -> Array:
    """For each code, a number that sorts as its text does."""
    return await timeline.store.memo(
        name_ranks, lambda: compute(len(timeline.texts), lambda: sort_keys(timeline.texts))
    )

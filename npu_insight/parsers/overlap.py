"""The lanes of the overlap analysis, as the vendor's exporter works them out."""

from collections.abc import Sequence

import numpy as np

from npu_insight.arrays.intervals import Intervals
from npu_insight.arrays.types import Codes, Ints

NOT_BOUNDING_FREE_TIME = frozenset(
    {
        "KERNEL_AICORE",
        "KERNEL_AIVEC",
        "KERNEL_MIX_AIC",
        "KERNEL_MIX_AIV",
        "FFTS_PLUS",
        "PROFILING_ENABLE",
        "PROFILING_DISABLE",
    }
)
"""The types of task that do not widen the stretch within which time can be free."""


def overlap_slices(kinds: Sequence[Intervals]) -> tuple[Codes, Ints, Ints]:
    """The lane, start and end of each slice, with a lane for each field of `Overlap`."""
    lane = np.repeat(np.arange(len(kinds), dtype=np.int32), [len(kind.starts) for kind in kinds])
    start, end = map(np.concatenate, zip(*kinds, strict=True))
    return lane, start, end

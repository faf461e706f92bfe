"""The most memory that each component held."""

import numpy as np
import pyarrow as pa

from npu_insight.arrays.grouping import group_codes
from npu_insight.arrays.texts import sort_keys


def component_peaks(samples: pa.Table, at_least: float = 0) -> pa.Table:
    """By name, each component's first sample at its peak, if that is so many bytes.

    `samples` has the columns `component`, `time` and `reserved`.
    """
    codes, count = group_codes([samples["component"]])
    reserved = sort_keys(samples["reserved"])
    peaks = np.full(count, -np.inf)
    np.maximum.at(peaks, codes, reserved)
    rows = np.flatnonzero(reserved == np.where(peaks >= at_least, peaks, np.nan)[codes])
    rows = rows[np.argsort(samples["time"].to_numpy()[rows], kind="stable")]
    return samples.take(rows[np.unique(codes[rows], return_index=True)[1]])

"""Picking a card's rows from a table that may hold several devices."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.analysis.paging import Mask


def on_device(device_ids: pa.ChunkedArray, device: str) -> Mask:
    """The rows of this device. If the table does not know it, ranks and devices are numbered apart: then all rows."""
    if device.isdecimal() and int(device) < 1 << 31 and device_ids.null_count < len(device_ids):
        own = np.asarray(pc.equal(device_ids, pa.scalar(int(device), device_ids.type)).fill_null(False))
        if own.any():
            return own
    return np.ones(len(device_ids), bool)

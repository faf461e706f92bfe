"""Picking a card's rows from a table that may hold several devices."""

import numpy as np
import pyarrow as pa

from npu_insight.arrays.types import Mask


def on_device(device_ids: pa.ChunkedArray, device: str) -> Mask:
    """The rows of this device. If the table does not know it, ranks and devices are numbered apart: then all rows."""
    if device.isdecimal() and device_ids.null_count < len(device_ids):
        own: Mask = np.asarray(device_ids.fill_null(-1) if device_ids.null_count else device_ids) == int(device)
        if own.any():
            return own
    return np.ones(len(device_ids), bool)

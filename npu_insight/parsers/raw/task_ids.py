"""Stream and task ids: unpacking them, and telling apart the tasks whose 16-bit ids repeat."""

import numpy as np

from npu_insight.arrays.keys import ints, packed
from npu_insight.arrays.types import Array, Ints, Mask
from npu_insight.parsers.raw import chips
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.device import TASK_FLIP
from npu_insight.parsers.raw.slices import read

STREAM_MASK = 0x7FF
UNKNOWN_STREAM = 0xFFFF
STREAM_DESTROYED = 0xFFFF


def unpack_ids(
    host: Host, device: Folder, records: Records, plain: Mask | None = None, prefix: str = ""
) -> tuple[Ints, Ints]:
    """The stream and task id in each record. Where streams are expanded, `plain` records never swap theirs.

    Ascend 950 does not record the stream.
    """
    stream, task = ints(records[f"{prefix}stream_word"]), ints(records[f"{prefix}task_word"])
    if device.chip in chips.A950:
        return np.full(len(records), UNKNOWN_STREAM), task << 16 | stream
    if host.has_expanded_streams:
        swapped = (stream >= 0x8000) if plain is None else (stream >= 0x8000) & ~plain
        return np.where(swapped, task, stream) & 0x7FFF, np.where(swapped, task & 0x8000 | stream & 0x7FFF, task)
    borrowed, swapped = (stream & 0x1000) != 0, (stream & 0x3000) == 0x2000
    task_id = np.select([borrowed, swapped], [task & 0x1FFF | stream & 0xE000, stream & 0xFFF | task & 0xF000], task)
    return np.where(swapped, task, stream) & STREAM_MASK, task_id


def batches(folder: Folder, stream: Ints, task: Ints, tick: Array, flips: Records) -> Ints:
    """How many times each task's stream had wrapped its ids, or been destroyed, when the task came."""
    if not (len(flips) and folder.has_flips and folder.chip not in chips.A950):
        return np.zeros(len(task), np.int64)
    at, flipped_at = packed((stream, tick), (flips["stream"], flips["tick"]))
    flip_order, order = np.argsort(flipped_at, kind="stable"), np.argsort(at, kind="stable")
    flips, flipped_at = flips[flip_order], flipped_at[flip_order]
    batch = np.searchsorted(flipped_at, at, side="right") - np.searchsorted(flips["stream"], stream)
    places = np.searchsorted(at[order], flipped_at)
    for late in np.flatnonzero((flips["task"] > 0) & (flips["flip"] != STREAM_DESTROYED)):
        # A flip with id k was sent after the first tasks of its own batch, whose ids are below k.
        before = order[places[late - 1] if late else 0 : places[late]][::-1]
        early = (stream[before] == flips["stream"][late]) & (task[before] < flips["task"][late])
        batch[before[np.logical_and.accumulate(early)]] += 1
    return batch


def device_batches(device: Folder, stream: Ints, task: Ints, tick: Array) -> Ints:
    return batches(device, stream, task, tick, read(device, TASK_FLIP))

"""The tasks that the host sent to one device, with the calls that sent them."""

from dataclasses import dataclass

import numpy as np

from npu_insight.arrays.keys import as_of, ints, pick
from npu_insight.arrays.types import Ints
from npu_insight.parsers.raw import chips, codes
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.host import CAPTURE_STREAM_INFO, TASK_TRACK
from npu_insight.parsers.raw.rows import Rows
from npu_insight.parsers.raw.slices import select
from npu_insight.parsers.raw.task_ids import batches
from npu_insight.parsers.raw.text import Text

FLIP_TASK, MAINTENANCE_TASK = 98, 6
LENGTH_WITH_BLOCKS = 40


@dataclass(frozen=True)
class Launches(Rows):
    """Sorted by time. The columns that name a call hold its row, or -1."""

    stream: Ints
    task: Ints
    batch: Ints
    thread: Ints
    tick: Ints
    type: Text
    kernel: Text
    model: Ints
    node_call: Ints
    communication_call: Ints
    connection: Ints
    """The call that stands for the task on the host: its node call, or else its ACL call."""
    block_word: Ints
    """The blocks that the runtime launched, and their mix ratio in the high half; -1 if it did not say."""


def read_launches(host: Host, device: Folder) -> Launches:
    tracks = host.read(TASK_TRACK)
    tracks = select(tracks, tracks["device"] == device.device)
    code = ints(tracks["task_type"])
    kind = Text.named(lambda number: host.names.type_name(codes.RUNTIME_LEVEL, number), code)
    is_flip = (code == FLIP_TASK) | kind.among("FLIP_TASK")
    rows = np.flatnonzero(~(is_flip | (code == MAINTENANCE_TASK) | kind.among("MAINTENANCE")))
    rows = rows[np.argsort(tracks["tick"][rows], kind="stable")]
    stream, thread, tick, kernel = (ints(tracks[name][rows]) for name in ("stream", "thread", "tick", "kernel_name"))
    task, kind = task_ids(device, tracks)[rows], kind[rows]
    node = host.at(codes.NODE_LEVEL).innermost(thread, tick)
    connection, bare = node.copy(), node < 0
    connection[bare] = host.at(codes.ACL_LEVEL).outermost(thread[bare], tick[bare])
    return Launches(
        stream,
        task,
        batches(device, stream, task, tick, select(tracks, is_flip)),
        thread,
        tick,
        kind,
        host.names.names(kernel).replaced(kernel == 0, codes.NOT_AVAILABLE),
        _models(host, device, stream, thread, tick),
        node,
        host.at(codes.COMMUNICATION_LEVEL).innermost(thread, tick),
        connection,
        np.where(kind.among("KERNEL_SIMT"), -1, _block_words(tracks)[rows]),
    )


def task_ids(folder: Folder, tracks: Records) -> Ints:
    """On Ascend 950, the word that counts flips elsewhere is the high half of the task id."""
    return ints(tracks["flip"]) << 16 | tracks["task"] if folder.chip in chips.A950 else ints(tracks["task"])


def _block_words(tracks: Records) -> Ints:
    return np.where(
        tracks["length"] == LENGTH_WITH_BLOCKS, (ints(tracks["mix_ratio"]) & 7) << 16 | tracks["blocks"], -1
    )


def _models(host: Host, device: Folder, stream: Ints, thread: Ints, tick: Ints) -> Ints:
    """The model whose call launched each task, or else the one that was capturing its stream."""
    captures = host.read(CAPTURE_STREAM_INFO)
    captures = select(captures, captures["device"] == device.device)
    models = np.where(captures["destroyed"] == 1, codes.NONE, ints(captures["model"]))
    captured = pick(models, as_of([captures["stream"]], captures["tick"], [stream], tick), codes.NONE)
    call = host.at(codes.MODEL_LEVEL).innermost(thread, tick)
    return np.where(call >= 0, pick(host.calls.item, call), captured)

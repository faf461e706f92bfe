"""The one kind of record whose length varies: an operator of a captured graph, followed by its tensors."""

import numpy as np
from numpy.typing import NDArray

from npu_insight.arrays.grouping import item_places
from npu_insight.arrays.keys import ints
from npu_insight.arrays.types import Ints
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import HOST_MAGIC, Records
from npu_insight.parsers.raw.layouts.host import CAPTURE_OP_HEAD, TENSOR
from npu_insight.parsers.raw.slices import stream_bytes

HEADER_WORDS, LENGTH_WORD, TENSOR_WORDS = 6, 3, TENSOR.itemsize // 4
HEAD_WORDS, OLD_HEAD_WORDS = 22, 18
"""Before 2026 the head lacked four words in front of its last two. Only the record's length tells."""


def read_captured_operators(host: Folder) -> tuple[Records, Records]:
    """The heads, in the current layout, and all their tensors one after another."""
    heads, tensors = [np.empty((0, HEAD_WORDS), "<u4")], [np.empty((0, TENSOR_WORDS), "<u4")]
    for stream in CAPTURE_OP_HEAD.streams(host):
        data = stream_bytes(host, stream)
        words = data[: len(data) // 4 * 4].view("<u4")
        first, size, count = _records(words)
        unread = len(data) - 4 * int((size + count * TENSOR_WORDS).sum())
        host.count_once("bytes of damaged records skipped", unread, stream)
        head = words[(first[:, None] + np.arange(HEAD_WORDS)).clip(max=len(words) - 1)]
        old = size == OLD_HEAD_WORDS
        head[old, -2:] = head[old, OLD_HEAD_WORDS - 2 : OLD_HEAD_WORDS]
        head[old, OLD_HEAD_WORDS - 2 : -2] = 0
        record, nth = item_places(count)
        heads.append(head)
        tensors.append(words[((first + size)[record] + nth * TENSOR_WORDS)[:, None] + np.arange(TENSOR_WORDS)])
    return np.concatenate(heads).ravel().view(CAPTURE_OP_HEAD.dtype), np.concatenate(tensors).ravel().view(TENSOR)


def _records(words: NDArray[np.uint32]) -> tuple[Ints, Ints, Ints]:
    """The first word, head size and tensor count of each record.

    A record starts wherever the magic number is followed by a length that fits its own tensor count.
    """
    first = np.flatnonzero((words[: max(0, len(words) - OLD_HEAD_WORDS + 1)] & 0xFFFF) == HOST_MAGIC.value)
    length = ints(words[first + LENGTH_WORD]) + 4 * HEADER_WORDS
    size = np.where((length - 4 * HEAD_WORDS) % TENSOR.itemsize == 0, HEAD_WORDS, OLD_HEAD_WORDS)
    count = ints(words[(first + size - 1).clip(max=len(words) - 1)])
    last = first + size + count * TENSOR_WORDS
    sound = (length == 4 * (last - first)) & (last <= len(words))
    sound[1:] &= first[1:] >= np.maximum.accumulate(last * sound)[:-1]
    return first[sound], size[sound], count[sound]

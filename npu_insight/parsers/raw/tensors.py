"""The shapes, types and formats of operators' tensors, as text."""

from dataclasses import dataclass, fields
from itertools import takewhile

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_numpy
from npu_insight.arrays.keys import ints
from npu_insight.arrays.types import Ints
from npu_insight.parsers.raw import codes
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.host import TENSOR
from npu_insight.parsers.raw.rows import Rows
from npu_insight.parsers.raw.text import Text

WORDS = TENSOR.itemsize // 4


@dataclass(frozen=True)
class Tensors(Rows):
    """A row per operator: `;` between tensors, `,` between dimensions, and quotes round the shapes."""

    input_shapes: Text
    input_types: Text
    input_formats: Text
    output_shapes: Text
    output_types: Text
    output_formats: Text

    @classmethod
    def unknown(cls, rows: int) -> "Tensors":
        return cls(*[Text.repeated(codes.NOT_AVAILABLE, rows)] * len(fields(cls)))

    def columns(self) -> dict[str, Text]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def pick(self, rows: Ints) -> "Tensors":
        return Tensors(*(column.pick(rows) for column in self.columns().values()))


def inline_tensors(records: Records) -> tuple[Records, Ints]:
    """The tensors in use in records of fixed size, one after another, and how many each record holds."""
    slots = records["tensors"].view(f"V{TENSOR.itemsize}")
    counts = np.minimum(ints(records["count"]), slots.shape[1])
    return slots[np.arange(slots.shape[1]) < counts[:, None]], counts


def describe(tensors: Records, counts: Ints) -> Tensors:
    """The text for operators that each have the next `counts` of the tensors. Each distinct list is spelled once."""
    if not len(tensors):
        return Tensors.unknown(len(counts))
    offsets = np.concatenate([[0], np.cumsum(counts)]) * TENSOR.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(np.ascontiguousarray(tensors).view(np.uint8))]
    lists = pa.Array.from_buffers(pa.large_binary(), len(counts), buffers).dictionary_encode()
    which = to_numpy(lists.indices)
    spelled = [_spelled(each) for each in lists.dictionary.to_pylist()]
    return Tensors(*(Text(which, [texts[column] for texts in spelled]) for column in range(6)))


def _spelled(packed: bytes) -> list[str]:
    tensors = np.frombuffer(packed, "<u4").reshape(-1, WORDS).tolist()
    return [text for side in (0, 1) for text in _side([tensor for tensor in tensors if tensor[0] == side])]


def _side(tensors: list[list[int]]) -> list[str]:
    if not tensors:
        return [codes.NOT_AVAILABLE] * 3
    shapes = ";".join(",".join(map(str, takewhile(bool, tensor[3:]))) for tensor in tensors)
    types = ";".join(codes.TENSOR_TYPES.get(tensor[2], str(tensor[2])) for tensor in tensors)
    return [f'"{shapes}"', types, ";".join(_format(tensor[1]) for tensor in tensors)]


def _format(word: int) -> str:
    code, variant = (word, 0) if word == codes.NONE else (word & 0xFF, word >> 8 & 0xFFFF)
    return codes.TENSOR_FORMATS.get(code, str(code)) + (f":{variant}" if variant else "")

"""The bus interface's monitors, which pack their counters into 24 and 12 bits.

A frame holds 32 bytes of header. A vector core's cycles follow; a cube core's flow and cycles follow in alternate
words of 8 bytes.
"""

import numpy as np
from numpy.typing import NDArray

from npu_insight.arrays.types import Array, Bytes
from npu_insight.parsers.raw import chips, slices
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import Layout, Records, fields

_CUBE, _VECTOR = r"instr\.group_\d+_aic\.\d+", r"instr\.group_\d+_aiv[01]\.\d+"
_CUBE_FRAME = Layout("cube_frame", _CUBE, fields(96, words=("(4,2)<u8", 32)), chips=chips.FFTS)
_VECTOR_FRAME = Layout("vector_frame", _VECTOR, fields(64, words=("(4,)<u8", 32)), chips=chips.FFTS)
_U24 = "(3,)u1"
_PIPES = ("vector", "scalar", "cube", "load_store_1", "load_store_2", "load_store_3")
_TICK_PARTS = (7, 8, 14, 15)

BIU_FLOW = Layout(
    "biu_flow",
    _CUBE,
    fields(
        32,
        reads=("<u2", 0),
        writes=("<u2", 2),
        read_latency=(_U24, 4),
        write_latency=(_U24, 7),
        read_flow=(_U24, 10),
        write_flow=(_U24, 13),
        l2_read_flow=(_U24, 16),
        l2_write_flow=(_U24, 19),
        tick=("<u8", 22),
        l2_hits=("<u2", 30),
    ),
    chips=chips.FFTS,
)
BIU_CYCLES = Layout(
    "biu_cycles", f"{_CUBE}|{_VECTOR}", fields(32, pairs=("(10,3)u1", 0), tick_high=("<u2", 30)), chips=chips.FFTS
)


def read_flow(folder: Folder, stream: str) -> Records:
    """The flow records of a cube core, with their 24-bit fields widened."""
    packed = _records(slices.read(folder, _CUBE_FRAME, stream)["words"][..., 0], BIU_FLOW)
    columns = {name: packed[name] for name in BIU_FLOW.dtype.names or ()}
    return _joined({name: _widen(values) if values.ndim > 1 else values for name, values in columns.items()})


def read_cycles(folder: Folder, stream: str) -> Records:
    """Each pipe's cycles, which wrap at 4096."""
    cube, vector = slices.read_kinds(folder, [_CUBE_FRAME, _VECTOR_FRAME], stream)
    packed = _records(np.concatenate([cube["words"][..., 1], vector["words"]]), BIU_CYCLES)
    pairs = _widen(packed["pairs"])
    values = np.stack([pairs & 0xFFF, pairs >> 12], axis=-1).reshape(-1, 20).astype(np.uint64)
    parts = [*(values[:, place] for place in _TICK_PARTS), packed["tick_high"].astype(np.uint64)]
    tick = np.bitwise_or.reduce([part << 12 * place for place, part in enumerate(parts)])
    return _joined({name: values[:, place] for place, name in enumerate(_PIPES)} | {"tick": tick})


def _records(words: NDArray[np.uint64], layout: Layout) -> Records:
    return np.ascontiguousarray(words).ravel().view(layout.dtype)


def _widen(triples: Bytes) -> NDArray[np.uint32]:
    return triples.astype(np.uint32) @ np.array([1, 1 << 8, 1 << 16], np.uint32)


def _joined(columns: dict[str, Array]) -> Records:
    return np.asarray(
        np.rec.fromarrays(list(columns.values()), [(name, values.dtype) for name, values in columns.items()])
    )

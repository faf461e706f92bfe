"""Sorts kernels into kinds of computing, by the framework call that launched them or else by their own type."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from npu_insight.arrays.joins import take
from npu_insight.arrays.texts import matches, sort_keys
from npu_insight.arrays.types import Array
from npu_insight.storage.timeline.slices import Slices

Category = tuple[str, ...]

_ATTENTION_CALL = "(?i)flash_attention|fusion_attention|flashattn|xformers_flash|efficient_attention|flsh2atten"
_MATMUL_CALL = "(?i)aten::(addmm|bmm|mm|matmul)"
_CONV_CALL = "(?i)^aten::conv"
_BACKWARD = "(?i)bwd|back|grad"

_PIPE_TIMES = ("aiv_vec_time", "mac_time")
_CUBE_TIMES = ("aicore_time", "mac_time", "aic_total_time", "aic_mac_time")


class Callers(NamedTuple):
    """For each kernel, the name's code of the matrix call that launched it, or -1; and whether backward ran it."""

    name: Array
    backward: Array


def matrix_calls(texts: pa.ChunkedArray) -> Array:
    """For each name, whether it is a framework call of attention, matrix product or convolution."""
    named = matches(texts, _ATTENTION_CALL) | matches(texts, _MATMUL_CALL) | matches(texts, _CONV_CALL)
    found: Array = named & ~matches(texts, "^(En|De)queue")
    return found


def running_at(calls: Slices, times: Array) -> Array:
    """For each time, the row of the earliest call that is running then, or -1. The calls are sorted by start."""
    row = np.maximum.accumulate(calls.end).searchsorted(times)
    return np.where(take(calls.start, row, np.iinfo(np.int64).max) <= times, row, -1)


def measured(kernels: pa.Table) -> Array:
    """Which kernels have the pipe times that tell cube work from vector work."""
    columns = _metrics(kernels, _PIPE_TIMES)
    return np.asarray(columns[0].is_valid()) if columns else np.zeros(len(kernels), bool)


def metric_columns(names: list[str]) -> list[str]:
    """Those of a table's columns that this module reads."""
    return [name for name in names if name.removesuffix("(us)").lower() in (*_PIPE_TIMES, *_CUBE_TIMES)]


def _metrics(kernels: pa.Table, wanted: tuple[str, ...]) -> list[pa.ChunkedArray]:
    names = {name.removesuffix("(us)").lower(): name for name in kernels.column_names}
    return [kernels[names[name]] for name in wanted if name in names]


def categorise(kernels: pa.Table, callers: Callers, texts: pa.ChunkedArray) -> tuple[Array, list[Category]]:
    """Each kernel's category, as a place in the list that comes with it. The first case that holds decides."""
    cube = np.zeros(len(kernels), bool)
    for column in _metrics(kernels, _CUBE_TIMES):
        cube |= sort_keys(column) > 0

    def typed(pattern: str) -> Array:
        return matches(kernels["type"], pattern)

    def called(pattern: str) -> Array:
        return take(matches(texts, pattern), callers.name, False)

    def passes(backward: Array) -> dict[str, Array]:
        return {"Backward": backward, "Forward": ~backward}

    units, backward = {"Cube": cube, "Vector": ~cube}, called(_BACKWARD)
    everything, conversion = np.ones(len(kernels), bool), typed("(?i)cast|transdata|transpose")
    cases: list[tuple[dict[str, Array], ...]] = [
        ({"Paged Attention": typed("(?i)pagedattention")},),
        ({"SDMA": everything}, {"Tensor Move": matches(kernels["name"], "(?i)^aclnninplacecopy.*tensormove")}),
        ({"Flash Attention": called(_ATTENTION_CALL)}, passes(backward), units),
        ({"Matmul": called(_MATMUL_CALL)}, units),
        ({"Conv": called(_CONV_CALL)}, passes(backward | callers.backward), units),
        ({"Flash Attention": typed("(?i)flashattention")}, passes(typed("(?i)bwd|grad")), {"Cube": everything}),
        ({"Conv": typed("(?i)^conv")}, passes(typed(_BACKWARD)), {"Cube": everything}),
        ({"Matmul": typed("(?i)matmul")}, {"Cube": everything}),
        ({"Other Cube": cube},),
        ({"Other Vector": everything}, {"Trans": conversion, "No Trans": ~conversion}),
    ]
    paths = [path for case in cases for path in product(*(level.items() for level in case))]
    masks = [np.logical_and.reduce([mask for _, mask in path]) for path in paths]
    return np.select(masks, range(len(paths))), [tuple(name for name, _ in path) for path in paths]

"""A card's kernels: as their table lists them, and in groups."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from npu_insight.analysis.devices import on_device
from npu_insight.analysis.operators import communicates, totals
from npu_insight.arrays.arrow import to_arrow, to_texts
from npu_insight.arrays.texts import equals, used
from npu_insight.arrays.types import Rows
from npu_insight.compute import compute
from npu_insight.importing.card import Card
from npu_insight.storage.table import Part
from npu_insight.storage.tables.kernels import COMMUNICATION_CORES, KERNELS, METRICS, TENSOR_COLUMNS

NOT_AVAILABLE = "N/A"


class ListedKernels(NamedTuple):
    """Some columns of the kernels, and in order the cores that the profile names."""

    table: pa.Table
    cores: list[str]


async def measured_kernels(card: Card) -> pa.Table:
    """The whole table of kernels, with the PMU metrics wherever they are stored."""
    kernels = await card.table(KERNELS)
    if not len(kernels):
        return kernels
    metrics = await card.table(METRICS)
    return pa.Table.from_arrays([*kernels.columns, *metrics.columns], [*kernels.column_names, *metrics.column_names])


async def listed_kernels(card: Card, columns: tuple[str, ...]) -> ListedKernels:
    """A communication operator whose profile names no core is put on HCCL, and its tensors are marked absent."""
    store = await card.store(Part.KERNELS)

    async def read() -> ListedKernels:
        kernels = await store.table(KERNELS, [*columns, "communication"])
        return await compute(len(kernels), lambda: ListedKernels(_completed(kernels), used(kernels["core"])))

    return await store.memo((listed_kernels, columns), read)


def _completed(kernels: pa.Table) -> pa.Table:
    bare = communicates(kernels) & equals(kernels["core"], "")
    if not bare.any():
        return kernels
    for name, text in {"core": COMMUNICATION_CORES[0], **dict.fromkeys(TENSOR_COLUMNS, NOT_AVAILABLE)}.items():
        column = kernels[name].chunk(0)
        texts = pa.concat_arrays([column.dictionary, to_texts(["", text])])
        codes = np.where(bare, len(texts) - 1, np.asarray(column.indices.fill_null(len(texts) - 2)))
        labels = pa.DictionaryArray.from_arrays(to_arrow(codes.astype(np.int32)), texts)
        kernels = kernels.set_column(kernels.column_names.index(name), name, labels)
    return kernels


async def operator_rows(card: Card, *, communication: bool) -> Rows:
    """The rows of the card's computing operators, or of its communication operators."""
    store = await card.store(Part.KERNELS)

    async def find() -> Rows:
        kernels = await store.table(KERNELS, ["device_id", "communication"])
        kind = communicates(kernels) == communication
        return np.flatnonzero(kind & on_device(kernels["device_id"], card.profile.device_id))

    return await store.memo((operator_rows, card.profile.device_id, communication), find)


async def operator_totals(card: Card, keys: tuple[str, ...], *, communication: bool) -> pa.Table:
    """`analysis.operators.totals` of those operators."""
    store, rows = await card.store(Part.KERNELS), await operator_rows(card, communication=communication)

    async def add_up() -> pa.Table:
        kernels = await store.table(KERNELS, ["type", "name", "input_shapes", "core", "duration"])
        return await compute(len(rows), lambda: totals(kernels.take(rows), keys))

    return await store.memo((operator_totals, card.profile.device_id, keys, communication), add_up)


async def kernel_tensors(card: Card, name: str, start: int) -> dict[str, str]:
    """The `TENSOR_COLUMNS` of the computing kernel with this name and start; none if there is no such kernel."""
    (starts,) = (await card.table(KERNELS, ["start"])).columns
    for row in np.flatnonzero(starts.to_numpy() == start).tolist():
        (kernel,) = (await card.table(KERNELS, ["name", "communication", *TENSOR_COLUMNS])).slice(row, 1).to_pylist()
        if kernel["name"] == name and not kernel["communication"]:
            return {column: kernel[column] or "" for column in TENSOR_COLUMNS}
    return {}

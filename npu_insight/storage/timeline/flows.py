"""Writing and reading the arrows between slices."""

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_arrow, to_coded, to_table, to_texts
from npu_insight.arrays.grouping import is_sorted
from npu_insight.arrays.types import Array
from npu_insight.storage.store import Store
from npu_insight.storage.tables.timeline import FLOW_CATEGORIES, FLOWS
from npu_insight.storage.timeline.slices import Ends, Flows
from npu_insight.storage.writer import StoreWriter


class FlowWriter:
    """Takes flows in order of category."""

    def __init__(self, out: StoreWriter) -> None:
        self._out = out
        self._flows = 0

    def add(self, category: str, source: Ends, target: Ends, **columns: Array | pa.Array) -> None:
        """Add all flows of a category, with further columns of `FLOWS`."""
        first, count = np.array([[self._flows], [len(source.time)]], np.int64)
        self._out.append(FLOW_CATEGORIES, to_table(category=to_texts([category]), first_flow=first, flows=count))
        self._flows += len(source.time)
        rows = to_table(
            category=to_coded(np.zeros(len(source.time), np.int32), [category]),
            **{f"from_{name}": column for name, column in source._asdict().items()},
            **{f"to_{name}": column for name, column in target._asdict().items()},
            **columns,
        )
        if not is_sorted(source.time):
            rows = rows.take(to_arrow(np.argsort(source.time, kind="stable")))
        self._out.append(FLOWS, rows)


async def flow_categories(store: Store) -> dict[str, tuple[int, int]]:
    """The kinds of flow in order of name, each with its first row and the row after its last."""

    async def read() -> dict[str, tuple[int, int]]:
        rows = (await store.table(FLOW_CATEGORIES)).to_pylist()
        return {row["category"]: (row["first_flow"], row["first_flow"] + row["flows"]) for row in rows}

    return await store.memo(FLOW_CATEGORIES, read)


async def read_flows(store: Store, category: str | None = None) -> Flows:
    """All flows, or those of one category; none if there is no such category."""

    async def read() -> Flows:
        rows = (0, store.rows(FLOWS)) if category is None else (await flow_categories(store)).get(category, (0, 0))
        ends = [f"{end}_{column}" for end in ("from", "to") for column in Ends._fields]
        found = await store.between(FLOWS, [*ends, *Flows._fields[2:]], *rows)
        return Flows(Ends(*found[:3]), Ends(*found[3:6]), found[6], *(np.not_equal(flag, False) for flag in found[7:]))

    return await store.memo((FLOWS, category), read)

"""What each family of lanes contributes to the timeline."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from npu_insight.arrays.grouping import distinct
from npu_insight.arrays.types import Codes, Ints, Keys, Mask
from npu_insight.parsers.profiler_db.columns import Columns
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.args import row_numbers
from npu_insight.storage.timeline.drafts import NewLane


class ArgsOf(enum.IntEnum):
    """The first block of each kind of arguments. They are stored by a job of their own, a row for each event."""

    CALLS, CANN, MARKS, KERNELS, TASKS, OPERATORS, PLANES, CCU, DPU = range(0, 9 << 20, 1 << 20)

    def numbers(self, rows: Ints) -> Ints:
        return row_numbers(self.value, rows)


@dataclass
class Events:
    """The slices of one table."""

    lanes: list[NewLane]
    lane: Codes
    """Each slice's place in `lanes`."""
    start: Ints
    end: Ints
    name: Codes
    """A code of the database's strings, or of `names` if there are any."""
    connection: Ints | None = None
    """The id that ties a slice to its cause or effect."""
    args: Callable[[Ints], Ints] | None = None
    """From rows of these events to the numbers of their arguments."""
    names: Sequence[str] = ()
    is_operator: Mask | None = None
    """For a framework's events, which of them are its operators."""

    @classmethod
    def none(cls) -> "Events":
        nothing = np.empty(0, np.int64)
        return cls([], nothing.astype(np.int32), nothing, nothing, nothing.astype(np.int32), nothing)


def device_lane(database: Database, family: str, layer: Layer, lane_id: int | str, name: str) -> NewLane:
    return NewLane(
        "thread",
        layer=layer,
        process_id=family,
        thread_id=str(lane_id),
        thread_name=name,
        meta_type=family,
        device=database.device,
        shown_depth=1,
    )


def split_lanes(*keys: Keys) -> tuple[list[tuple[int, ...]], Codes]:
    """The distinct combinations of keys in ascending order, and each row's place among them."""
    found: list[tuple[int, ...]] = [()]
    lane = np.zeros(len(keys[0]), np.int32)
    for key in keys:
        values, codes = distinct(key)
        pairs, width = np.arange(len(values)), len(values)
        if len(found) > 1:
            pairs, codes = distinct(lane.astype(np.int64) * width + codes)
        found, lane = [(*found[pair // width], int(values[pair % width])) for pair in pairs.tolist()], codes
    return found, lane


def spans(rows: Columns) -> tuple[Ints, Ints]:
    return rows["startNs"], rows["endNs"]

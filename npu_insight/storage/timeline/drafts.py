"""What a parser hands to the timeline's writer. Times are absolute nanoseconds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_insight.arrays.types import Codes, Floats, Ints, Mask
from npu_insight.storage.tables.timeline import Layer


class NewSamples(NamedTuple):
    """A counter's samples, in any order."""

    time: Ints
    values: Floats
    """A row per sample and a column per series; one series may be a plain vector."""
    decimals: NDArray[np.int8] | int = -1
    """For all values or for each: how many decimals to show, or -1 for as few as give the value."""


@dataclass
class NewLane:
    """A node of the lane tree. `LANES` describes the fields that it shares."""

    kind: str
    key: int | None = None
    """The small number by which the parser's slices and flows name this lane."""
    layer: Layer = Layer.OTHER
    process_id: str = ""
    process_name: str = ""
    label: str = ""
    thread_id: str = ""
    thread_name: str = ""
    meta_type: str = ""
    device: int | None = None
    group_name: str = ""
    rank_list: list[str] = field(default_factory=list)
    model_id: int | None = None
    shown_pid: str = ""
    shown_tid: str = ""
    summarised: bool = True
    searchable: bool = True
    shown_depth: int = 0
    series: list[str] = field(default_factory=list)
    samples: NewSamples | None = None
    children: list["NewLane"] = field(default_factory=list)


def flatten(lanes: Sequence[NewLane], parent: int = -1, first: int = 0) -> Iterator[tuple[NewLane, int]]:
    """Each lane of a tree in display order, with its parent's place in that order."""
    for lane in lanes:
        below = list(flatten(lane.children, first, first + 1))
        yield lane, parent
        yield from below
        first += 1 + len(below)


class NewSlices(NamedTuple):
    """Slices, in any order. Those that start together keep this order, so list the outer one first."""

    lane: Codes
    """A lane's `key`."""
    start: Ints
    end: Ints
    name: Codes
    """An index into the names, as are `category` and `color`."""
    category: Codes | None = None
    color: Codes | None = None
    args: Ints | None = None
    """What `ArgsWriter` gave, or -1."""


class NewEnds(NamedTuple):
    """One end of each of many flows: slices, or else lanes and times, for which the writer finds the slices."""

    slice: Ints | None = None
    """An index into the `NewSlices`."""
    lane: Codes | None = None
    time: Ints | None = None
    """With `slice`, None stands for its start."""


class NewFlows(NamedTuple):
    """Flows of one category."""

    category: str
    source: NewEnds
    target: NewEnds
    ids: Ints | None = None
    """Flows with one id, of any category, are shown together. With None, each stands alone."""
    in_category: Mask | bool = True
    in_details: Mask | bool = True
    name: str = ""

"""Summarises a simulator's trace: how busy each pipe was, and how far transfers overlap compute."""

import collections
import re
from collections.abc import Iterable, Mapping

import numpy as np

from npu_insight.analysis.kernel.summary import CoreOverlap, CoreTimes, PipeUse
from npu_insight.arrays.intervals import Intervals, union_all
from npu_insight.arrays.types import Ints

TRANSFER_PIPES = ("MTE1", "MTE2", "MTE3", "FIXP")
COMPUTE_PIPES = ("Cube", "Vector")

_PIPES = {name.upper(): name for name in (*TRANSFER_PIPES, *COMPUTE_PIPES)} | {"VEC": "Vector"}
_PIPES |= dict.fromkeys(("SCALAR", "SCALARLDST", "FLOWCTRL"), "Scalar")
_WAITS = re.compile(r"(wait|set)_?(flag|event|intra|cross)|bar$|barrier", re.IGNORECASE)


def pipe_named(lane: str) -> str | None:
    """The pipe that a lane shows, by the name that the counters use; None for lanes such as cache misses."""
    name = lane.upper().partition("_")[0]
    return "Vector" if name.startswith("RVEC") else _PIPES.get(name)


def is_work(names: Iterable[str]) -> Ints:
    """For each name, whether the instruction works rather than synchronises."""
    return np.array([not _WAITS.match(name) for name in names], bool)


class CoreTrace:
    """What ran on one core, in nanoseconds."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.kind = "cube" if "cube" in name else "vector" if "vec" in name else "aicore"
        self.work: dict[str, list[Intervals]] = collections.defaultdict(list)
        self._edges: list[int] = []

    def add(self, pipe: str, start: Ints, end: Ints, works: Ints) -> None:
        """Add one lane's slices. Those that only synchronise count towards the core's time, but not the pipe's."""
        if len(start):
            self._edges += [int(start.min()), int(end.max())]
            self.work[pipe].append(Intervals(start[works], end[works]))

    @property
    def edges(self) -> tuple[int, int]:
        return min(self._edges, default=0), max(self._edges, default=0)

    @property
    def span(self) -> float:
        return (self.edges[1] - self.edges[0]) / 1000

    def busy(self, *pipes: str) -> float:
        """The µs in which any of these pipes worked."""
        if not (parts := [part for pipe in pipes for part in self.work.get(pipe, ())]):
            return 0.0
        return union_all(parts).length / 1000


def duration(cores: list[CoreTrace]) -> float:
    return (max(core.edges[1] for core in cores) - min(core.edges[0] for core in cores)) / 1000


def core_times(cores: list[CoreTrace]) -> list[CoreTimes]:
    kinds = sorted({core.kind for core in cores})
    return [CoreTimes(kind, {core.name: core.span for core in cores if core.kind == kind}) for kind in kinds]


def pipe_uses(cores: list[CoreTrace], transfer_bytes: Mapping[str, float]) -> list[PipeUse]:
    uses = []
    for kind, pipe in {(core.kind, pipe) for core in cores for pipe in core.work}:
        peers = [core for core in cores if core.kind == kind]
        if busy := sum(core.busy(pipe) for core in peers):
            count = sum(len(part.starts) for core in peers for part in core.work.get(pipe, ()))
            share = 100 * busy / sum(core.span for core in peers)
            uses.append(PipeUse(kind, pipe, share, busy / len(peers), count / len(peers), transfer_bytes.get(pipe)))
    return sorted(uses, key=lambda use: (use.kind, -use.share, use.pipe))


def overlap(core: CoreTrace) -> CoreOverlap:
    transfer, compute = core.busy(*TRANSFER_PIPES), core.busy(*COMPUTE_PIPES)
    both = round(transfer + compute - core.busy(*TRANSFER_PIPES, *COMPUTE_PIPES), 3)
    return CoreOverlap(core.name, core.span, transfer, compute, both)

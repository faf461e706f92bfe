"""Lays out register lifetimes as tracks that run down the instruction table."""

import enum
import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

MAX_ALIVE = 512
"""Each instruction has a segment for each track, used or not."""


class Access(msgspec.Struct, gc=False):
    """A register that is alive at an instruction. Its first access says for how many instructions it lives."""

    name: str = msgspec.field(name="regIndex", default="")
    state: int = msgspec.field(name="regStatus", default=0)
    length: int = msgspec.field(name="survivalTime", default=0)


class Progress(enum.IntEnum):
    BEGINS = 0
    ENDS = 1
    GOES_ON = 2


class Segment(msgspec.Struct, gc=False):
    """One instruction's stretch of a track. The default is a gap."""

    name: str = ""
    state: int = 0
    progress: Progress = Progress.BEGINS
    length: int = 0


@dataclass
class _Life:
    track: int
    length: int
    seen: int = 0


def lay_out(instructions: Iterable[list[Access]]) -> Iterator[list[Segment]]:
    """Each instruction's segments. A register takes the lowest free track, and frees it after its last instruction."""
    alive: dict[str, _Life] = {}
    free: list[int] = []
    gap = Segment()
    for accesses in instructions:
        segments: dict[int, Segment] = {}
        for access in accesses:
            if (life := alive.get(access.name)) is None:
                if len(alive) == MAX_ALIVE:
                    raise ValueError(f"more than {MAX_ALIVE} registers, the limit, are alive at one instruction")
                life = alive[access.name] = _Life(heapq.heappop(free) if free else len(alive), access.length)
            life.seen += 1
            ends = Progress.ENDS if life.seen == life.length else Progress.GOES_ON
            progress = Progress.BEGINS if life.seen == 1 else ends
            segments[life.track] = Segment(access.name, access.state, progress, life.length)
        for segment in segments.values():
            if alive[segment.name].seen == segment.length:
                heapq.heappush(free, alive.pop(segment.name).track)
        yield [segments.get(track, gap) for track in range(max(segments, default=-1) + 1)]

"""How long each stage of a launch took, and launches grouped under the calls that made several."""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from npu_insight.analysis.views.launches import Chains, Role
from npu_insight.arrays.grouping import first_seen
from npu_insight.arrays.types import Array

CALL, OP, ENQUEUE, DEQUEUE, API, LAUNCH, TASK = Role


class Stage(enum.IntEnum):
    PREPARE = 0
    PYTHON_API = 1
    ENQUEUE = 2
    QUEUE = 3
    PIPELINE2 = 4
    LAUNCH = 5
    END_TO_END = 6


class Status(enum.IntEnum):
    """A group has the worst status of its members."""

    NORMAL = 0
    FALLBACK = 1
    INCOMPLETE = 2


NO_LAUNCH = "CANN Launch not found, fallback to DEQUEUE_END"
_NO_ENQUEUE_OR_CALL = ((ENQUEUE, "missing enqueue (async_task_queue not found)"), (CALL, "missing python call"))
_ACLOP_GAPS = ((DEQUEUE, "missing dequeue for aclopCompileAndExecute"), *_NO_ENQUEUE_OR_CALL)
_ACLNN_GAPS = (
    (LAUNCH, "missing launch for aclnn hardware task"),
    (API, "missing CANN aclnn API for launch"),
    (DEQUEUE, "missing dequeue for aclnn API"),
    *_NO_ENQUEUE_OR_CALL,
)
_TOP_NAME, _MIDDLE_NAME = (CALL, OP, API, LAUNCH, TASK), (OP, API)


@dataclass(frozen=True)
class Latencies:
    """Chains with their status and a row of nanoseconds per `Stage`, which is negative where it is unknown."""

    chains: Chains
    times: Array
    status: Array

    def __getitem__(self, columns: Array) -> "Latencies":
        return Latencies(self.chains[columns], self.times[:, columns], self.status[columns])

    def sorted_by(self, stage: Stage, descending: bool) -> "Latencies":
        """Unknown times come last, either way."""
        times = self.times[stage]
        return self[np.lexsort((-times if descending else times, times < 0))]


def measure(chains: Chains) -> Latencies:
    start, end, has = chains.start, chains.end, chains.has
    done = np.where(has(LAUNCH), end[LAUNCH], end[DEQUEUE])
    stages = (
        (has(CALL, ENQUEUE), start[CALL], start[ENQUEUE]),
        (has(CALL), start[CALL], end[CALL]),
        (has(ENQUEUE), start[ENQUEUE], end[ENQUEUE]),
        (has(ENQUEUE, DEQUEUE), end[ENQUEUE], start[DEQUEUE]),
        (has(DEQUEUE), start[DEQUEUE], done),
        (has(LAUNCH), start[LAUNCH], end[LAUNCH]),
        (has(CALL, DEQUEUE), start[CALL], done),
    )
    times = np.array([np.where(known, stop - begin, -1) for known, begin, stop in stages])
    whole = (times[: Stage.LAUNCH] >= 0).all(axis=0)
    status = np.where(whole, np.where(has(LAUNCH), Status.NORMAL, Status.FALLBACK), Status.INCOMPLETE)
    return Latencies(chains, times, status)


@dataclass
class Record:
    """A launch, or with `children` a call that made several. It shows the links `roles` of chain `chain`."""

    chain: int
    roles: tuple[Role, ...]
    name: int
    times: dict[Stage, int]
    status: Status
    diagnostic: str
    children: list["Record"] = field(default_factory=list)


class _Level(NamedTuple):
    """Chains in groups, which are numbered in order of first appearance."""

    group: Array
    first: Array
    shared: Array
    """For each chain, whether its group has several members."""


def _level(link: Array, members: Array, firsts: Array) -> _Level:
    """Join the `members` that share a link; `firsts` are their first chains."""
    group, first = first_seen(np.where(link >= 0, link, -1 - members))
    return _Level(group, first, (np.bincount(group[firsts], minlength=len(first)) > 1)[group])


class Tree:
    """Launches under the CANN call that made several, and those under the Python call that made several."""

    def __init__(self, latencies: Latencies) -> None:
        self._latencies, self._chains = latencies, latencies.chains
        each = np.arange(len(self._chains))
        self._middle = _level(self._chains.slice[API], each, each)
        self._top = _level(self._chains.slice[CALL], self._middle.group, self._middle.first)
        self._top_name, self._middle_name = self._names(_TOP_NAME), self._names(_MIDDLE_NAME)
        self._by_top = np.argsort(self._top.group, kind="stable")
        self._bounds = np.append(0, np.bincount(self._top.group).cumsum())
        self.status = np.zeros(len(self._top.first), np.int64)
        """The status of each record at the top."""
        np.maximum.at(self.status, self._top.group, latencies.status)

    def named(self, wanted: Array) -> Array:
        """The records at the top that have a wanted name, or a child with one."""
        found = wanted[self._top_name] | (wanted[self._middle_name] & self._top.shared & self._middle.shared)
        return np.flatnonzero(np.bincount(self._top.group[found]))

    def record(self, number: int, wanted: Array) -> Record:
        """A record at the top. Unless its own name is wanted, it keeps only the children whose names are."""
        chains: list[int] = self._by_top[self._bounds[number] : self._bounds[number + 1]].tolist()
        record = self._python_call(chains) if self._top.shared[chains[0]] else self._cann_call(chains, self._top_name)
        if not wanted[record.name]:
            record.children = [child for child in record.children if wanted[child.name]]
        return record

    def _names(self, roles: tuple[Role, ...]) -> Array:
        """For each chain, the name of the first of these links that it has."""
        chains = self._chains
        names: Array = np.select([chains.has(role) for role in roles], [chains.name[role] for role in roles])
        return names

    def _python_call(self, chains: list[int]) -> Record:
        members: dict[int, list[int]] = {}
        for chain in chains:
            members.setdefault(self._middle.group[chain], []).append(chain)
        summed = (Stage.ENQUEUE, Stage.QUEUE, Stage.PIPELINE2, Stage.LAUNCH)
        record = self._group([chain for each in members.values() for chain in each], (CALL,), self._top_name, summed)
        record.children = [self._cann_call(each, self._middle_name) for each in members.values()]
        return record

    def _cann_call(self, chains: list[int], names: Array) -> Record:
        if len(chains) == 1:
            return self._launch(chains[0])
        record = self._group(chains, (CALL, OP, ENQUEUE, DEQUEUE, API), names, (Stage.PIPELINE2, Stage.LAUNCH))
        record.children = [self._launch(chain) for chain in chains]
        return record

    def _group(self, chains: list[int], roles: tuple[Role, ...], names: Array, summed: tuple[Stage, ...]) -> Record:
        times = {}
        for stage, row in zip(Stage, self._latencies.times[:, chains].tolist(), strict=True):
            if known := [time for time in row if time >= 0]:
                times[stage] = sum(known) if stage in summed else min(known) if stage is Stage.PREPARE else max(known)
        worst = chains[self._latencies.status[chains].argmax()]
        status = Status(self._latencies.status[worst])
        return Record(chains[0], roles, int(names[chains[0]]), times, status, self._diagnostic(worst, status))

    def _launch(self, chain: int) -> Record:
        times = zip(Stage, self._latencies.times[:, chain].tolist(), strict=True)
        status = Status(self._latencies.status[chain])
        known = {stage: time for stage, time in times if time >= 0}
        return Record(chain, tuple(Role), int(self._top_name[chain]), known, status, self._diagnostic(chain, status))

    def _diagnostic(self, chain: int, status: Status) -> str:
        if status is not Status.INCOMPLETE:
            return NO_LAUNCH if status is Status.FALLBACK else ""
        gaps = _ACLOP_GAPS if self._chains.compiled[chain] else _ACLNN_GAPS
        return next((text for role, text in gaps if self._chains.slice[role, chain] < 0), "non-monotonic timestamps")

"""All that the report and the findings know of one rank of a model."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from npu_insight.analysis.advice.rules import Rule
from npu_insight.analysis.views.breakdown import DeviceTime
from npu_insight.analysis.views.window import ALWAYS
from npu_insight.arrays.grouping import groups
from npu_insight.arrays.intervals import union
from npu_insight.arrays.texts import pick, sort_keys
from npu_insight.importing.card import Card
from npu_insight.queries import advice
from npu_insight.queries.system import Frequency, core_frequency
from npu_insight.reports.model.device import (
    Collective,
    Device,
    Operator,
    ai_cpu_types,
    by_shape,
    by_type,
    longest_collectives,
)
from npu_insight.reports.model.host import Blocker, Call, Gap, Host, Step
from npu_insight.reports.model.memory import Memory, read_memory

AI_CPU, FUSION, DISPATCH, OPTIMIZER, API = "AI CPU", "Fusion", "Dispatch", "Optimizer", "Affinity API"
_ADVISORS: dict[str, advice.Advisor] = {
    AI_CPU: advice.ai_cpu_operators,
    FUSION: advice.operator_fusions,
    DISPATCH: advice.operator_dispatches,
    OPTIMIZER: advice.affinity_optimizers,
    API: advice.affinity_apis,
    "ACLNN": advice.aclnn_operators,
}


class Advised(NamedTuple):
    """The matches of one rule of an advisor. Their time is that of the first call or kernel of each."""

    advisor: str
    rule: Rule
    name: str
    """That of the longest."""
    matches: int
    total: int


@dataclass
class ModelFacts:
    """Times are nanoseconds, and lists have the costliest first. What was not collected is empty."""

    time: DeviceTime = field(default_factory=lambda: DeviceTime(0, 0, 0))
    span: int = 0
    """From the first event of any kind to the last."""
    origin: int = 0
    gap_time: int = 0
    """The idle time between the first operator and the last."""
    gap_count: int = 0
    gaps: list[Gap] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    """In order of time."""
    types: list[Operator] = field(default_factory=list)
    shapes: list[Operator] = field(default_factory=list)
    ai_cpu: list[Operator] = field(default_factory=list)
    communication_time: int = 0
    communication: list[Operator] = field(default_factory=list)
    collectives: list[Collective] = field(default_factory=list)
    blockers: list[Blocker] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    memory: Memory = field(default_factory=Memory)
    advice: list[Advised] = field(default_factory=list)
    frequency: Frequency | None = None

    @property
    def duration(self) -> int:
        """From the device's first task to its last."""
        return sum(self.time)

    @property
    def edges(self) -> int:
        """The idle time before the first operator and after the last, if it is enough to drown the rest; else 0."""
        edges = self.time.free - self.gap_time
        return edges if 5 * edges >= self.duration else 0

    @property
    def run(self) -> int:
        """What findings measure against."""
        return self.duration - self.edges

    def advised(self, advisor: str) -> list[Advised]:
        return [each for each in self.advice if each.advisor == advisor]


async def read_facts(card: Card, device: Device) -> ModelFacts:
    host, gaps = await Host.of(card), device.gaps
    computing, talking = device.rows(communication=False), device.rows(communication=True)
    begun = sort_keys(talking["start"])
    first, last = card.span or (int(min(sort_keys(device.kernels["start"]), default=0)),) * 2
    return ModelFacts(
        time=device.time,
        span=last - first,
        origin=first,
        gap_time=gaps.length,
        gap_count=len(gaps.starts),
        calls=await host.busiest_calls(),
        gaps=await host.longest_gaps(gaps),
        steps=await host.steps(device),
        types=by_type(computing),
        shapes=by_shape(computing),
        ai_cpu=ai_cpu_types(computing),
        communication_time=union(begun, begun + sort_keys(talking["duration"])).length,
        communication=by_type(talking),
        collectives=await longest_collectives(card, device),
        blockers=await host.blockers(),
        memory=await read_memory(card),
        advice=await _advice(card),
        frequency=await core_frequency(card),
    )


async def _advice(card: Card) -> list[Advised]:
    found = []
    for name, advisor in _ADVISORS.items():
        matches = await advisor(card, ALWAYS)
        for (rule,), rows in groups(matches.rule):
            times = matches.duration[rows]
            (longest,) = pick(matches.name, rows[np.argmax(times, keepdims=True)])
            found.append(Advised(name, matches.rules[rule], longest or "", len(rows), int(times.sum())))
    return sorted(found, key=lambda each: -each.total)

"""What is known of several ranks together, and the findings about them."""

import collections
import statistics
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from npu_insight.analysis.collectives import Ledger, Waiting, identities
from npu_insight.analysis.views.breakdown import DeviceTime
from npu_insight.arrays.joins import lookup
from npu_insight.arrays.texts import sort_keys
from npu_insight.arrays.types import Array
from npu_insight.importing.card import Card
from npu_insight.queries.breakdown import communication_groups
from npu_insight.queries.events import timeline_of
from npu_insight.queries.members import rank_number
from npu_insight.reports.document import Finding, Metric
from npu_insight.reports.findings import Fired, Registry
from npu_insight.reports.model import rules
from npu_insight.reports.model.device import read_device
from npu_insight.reports.model.facts import read_facts
from npu_insight.reports.model.runs import Capture
from npu_insight.reports.units import counted, rough, share

IDLE = "(gaps between operators)"
NOTABLE_PERCENT = 5


class Reading(NamedTuple):
    """The little that is kept of a rank once it has been read."""

    time: DeviceTime
    types: dict[str, int]
    """Its own time by type of operator, and under `IDLE` the gaps between them."""
    peak_memory: int | None
    findings: list[Finding]
    capture: Capture

    @property
    def duration(self) -> int | None:
        return sum(self.time) or None


class Rank(NamedTuple):
    label: str
    reading: Reading
    waiting: Waiting

    @property
    def duration(self) -> int:
        return sum(self.reading.time)

    @property
    def own_time(self) -> int:
        """Computing and the gaps between operators: the time that does not depend on other ranks."""
        return self.reading.time.computing + self.reading.types[IDLE]


class Excess(NamedTuple):
    """A type of operator on one rank, beside the other ranks' median."""

    name: str
    time: int
    usual: int
    excess: int


async def read_rank(card: Card) -> tuple[Reading, tuple[Array, Array]]:
    """A rank's figures, and its collectives for the ledger."""
    device = await read_device(card)
    facts = await read_facts(card, device)
    types = collections.Counter({IDLE: facts.gap_time})
    for each in facts.types:
        types[each.name] += each.total
    capture = Capture(rank_number(card.profile), device.span)
    reading = Reading(facts.time, dict(types), facts.memory.allocated, rules.RULES.findings(facts), capture)
    talks = device.rows(communication=True)
    return reading, identities(talks, await _group_names(card, talks))


async def _group_names(card: Card, collectives: pa.Table) -> list[str]:
    """A collective's name has only three digits of its group's, and large jobs have groups that share them."""
    timeline, starts = await timeline_of(card), sort_keys(collectives["start"])
    names = np.full(len(starts), "", object)
    for group in communication_groups(card, timeline).values():
        if not group.operators.group_name.isdecimal():  # a mere number counts the groups of one rank
            names[lookup((await timeline.slices(group.operators)).start, starts) >= 0] = group.operators.group_name
    return list(names)


@dataclass
class RankFacts:
    """The ranks that ran anything."""

    ranks: list[Rank] = field(default_factory=list)

    @classmethod
    def of(cls, readings: dict[str, Reading], ledger: Ledger) -> "RankFacts":
        ranks = map(Rank, readings, readings.values(), ledger.waiting())
        return cls([rank for rank in ranks if rank.duration])

    @property
    def numbered(self) -> bool:
        """Whether each has a rank of its own."""
        return len({rank.reading.capture.number for rank in self.ranks} - {""}) == len(self.ranks) > 0

    @property
    def connected(self) -> bool:
        """Whether each shares a collective with another."""
        return bool(self.ranks) and all(rank.waiting.shared for rank in self.ranks)

    @cached_property
    def duration(self) -> int:
        return max((rank.duration for rank in self.ranks), default=0)

    @cached_property
    def slowest(self) -> list[Rank]:
        return sorted(self.ranks, key=lambda rank: -rank.own_time)

    @cached_property
    def usual_time(self) -> float:
        """The lower median, so that of two ranks the slower is held against the faster."""
        return statistics.median_low(rank.own_time for rank in self.ranks)

    def is_slow(self, rank: Rank) -> bool:
        return share(rank.own_time - self.usual_time, self.duration) >= NOTABLE_PERCENT

    def only_waits(self, rank: Rank) -> bool:
        waits_long = share(rank.waiting.waited, self.duration) >= NOTABLE_PERCENT
        return waits_long and not self.is_slow(rank) and rank.waiting.caused < rank.waiting.waited / 2

    def excesses(self, rank: Rank) -> list[Excess]:
        """What takes longer on this rank than on the others, the most first."""
        others = [other.reading.types for other in self.ranks if other is not rank]
        found = []
        for name, time in rank.reading.types.items() if others else ():
            usual = round(statistics.median(other.get(name, 0) for other in others))
            found.append(Excess(name, time, usual, time - usual))
        return sorted((each for each in found if each.excess > 0), key=lambda each: -each.excess)


RULES = Registry[RankFacts]()


def some(ranks: list[Rank]) -> str:
    """A few ranks by name."""
    more = f" and {len(ranks) - 4} more" if ranks[4:] else ""
    return f"rank{'s' * bool(ranks[1:])} {', '.join(rank.label for rank in ranks[:4])}{more}"


@RULES.rule(
    "slow-rank",
    when="A rank's own time (computing, and the gaps between operators) exceeds the median rank's by 5% of the run or"
    " more.",
    gain="the slowest rank's own time - the median rank's",
    remedy="Balance its share of the work. If the same shapes run slower there, check the device.",
)
def slow_rank(facts: RankFacts) -> Fired | None:
    if not (slow := [rank for rank in facts.slowest if facts.is_slow(rank)]):
        return None
    extra, causes = slow[0].own_time - facts.usual_time, facts.excesses(slow[0])[:3]
    evidence = [Metric("more than the other ranks", each.excess, "ns", each.name) for each in causes]
    evidence += [Metric("also slow", some(slow[1:]))] if slow[1:] else []
    title, remedy = f"Rank {slow[0].label} needs {rough(extra)} more than the median rank for its own work", ""
    if causes and causes[0].name == IDLE:
        remedy = "Its host is slow: check its data loading, its CPU binding and what shares its CPUs."
    return Fired(title, evidence, extra, remedy)


@RULES.rule(
    "late-rank",
    when="The wait that one rank causes in collectives is 1% of the run or more, and twice the other ranks' mean.",
    gain="the sum, over the collectives to which it comes last, of the other ranks' mean wait",
    remedy="Speed up what this rank does before its collectives. The ranks that wait for it need no tuning.",
)
def late_rank(facts: RankFacts) -> Fired | None:
    if len(facts.ranks) < 2:
        return None
    late, *others = sorted(facts.ranks, key=lambda rank: -rank.waiting.caused)
    caused = late.waiting.caused
    if share(caused, facts.duration) < 1 or caused < 2 * statistics.mean(rank.waiting.caused for rank in others):
        return None
    evidence = [Metric(f"last, of {counted(late.waiting.shared, 'collective')}", late.waiting.last, place=some([late]))]
    if waiters := [rank for rank in facts.ranks if facts.only_waits(rank)]:
        evidence.append(Metric("only waiting", some(waiters)))
    return Fired(f"The other ranks wait {rough(caused)} for rank {late.label} in collectives", evidence, caused)

"""The report on several ranks."""

import collections
import statistics

import msgspec

from npu_insight.analysis.views.breakdown import DeviceTime
from npu_insight.reports.document import AnyBlock, Axis, Field, Finding, Metric, Plot, Report, Series
from npu_insight.reports.layout import listed, sections
from npu_insight.reports.model.device import LISTED
from npu_insight.reports.model.ranks import IDLE, RULES, Rank, RankFacts, some
from npu_insight.reports.model.report import time_shares, where_time_goes
from npu_insight.reports.model.rules import EXPOSED_PERCENT, EXPOSED_RULE
from npu_insight.reports.units import rough, share

_EXPLAINED_RANKS = 4
_COMMUNICATION = (
    "No rank here explains it. If the job has more, look for a late one there; else overlap it, or send less."
)


def ranks_report(name: str, facts: RankFacts) -> Report:
    times = [rank.reading.time for rank in facts.ranks]
    mean = DeviceTime(*(sum(parts) // len(times) for parts in zip(*times, strict=True)))
    weighed = [*((finding.gain or 0, finding) for finding in RULES.findings(facts)), *_common_findings(facts)]
    return Report(
        kind="ranks",
        name=name,
        duration=facts.duration,
        summary=_summary(facts, mean),
        facts=[Metric("ranks", len(facts.ranks))],
        findings=[finding for _, finding in sorted(weighed, key=lambda each: -each[0])],
        sections=sections(
            ("time", "Device time of the mean rank", time_shares(mean)),
            ("ranks", "Ranks, the slowest at its own work first", _ranks(facts)),
            ("causes", "What takes longer on the slowest ranks", _causes(facts)),
            ("operators", "Top operators", _operators(facts)),
        ),
    )


def _summary(facts: RankFacts, mean: DeviceTime) -> str:
    text = f"Of {rough(sum(mean))} on the mean rank, {where_time_goes(mean)}."
    if slow := [rank for rank in facts.slowest if facts.is_slow(rank)]:
        text += f" Slow: {some(slow)}."
    if waiters := [rank for rank in facts.ranks if facts.only_waits(rank)]:
        text += f" Only waiting for others: {some(waiters)}."
    if facts.ranks[1:] and not slow:
        text += " No rank is much slower at its own work."
    return text


def _common_findings(facts: RankFacts) -> list[tuple[float, Finding]]:
    """Each rule that fired on any rank, as it reads on the rank with the most to gain, after its weight in the order.

    Time spent waiting for another of these ranks is that rank's to gain, so it does not count twice. Nor does
    what makes a rank slow weigh twice, which keeps the slow rank ahead of its symptoms.
    """
    fired: dict[str, list[tuple[Rank, Finding]]] = {}
    for rank in facts.ranks:
        for finding in rank.reading.findings:
            if finding.rule == EXPOSED_RULE and finding.gain:
                if share(own := finding.gain - rank.waiting.waited, rank.duration) < EXPOSED_PERCENT:
                    continue
                finding = msgspec.structs.replace(finding, gain=own, remedy=_COMMUNICATION)
            fired.setdefault(finding.rule, []).append((rank, finding))
    found = []
    for cases in fired.values():
        rank, finding = max(cases, key=lambda case: case[1].gain or 0)
        others = f"; on {len(cases)} of {len(facts.ranks)}" if cases[1:] else ""
        weight = max(0, (finding.gain or 0) - (rank.own_time - facts.usual_time) * facts.is_slow(rank))
        found.append((weight, msgspec.structs.replace(finding, title=f"{finding.title} (rank {rank.label}{others})")))
    return found


def _ranks(facts: RankFacts) -> list[AnyBlock]:
    fields = [
        Field("Rank"),
        Field("Own time", "ns", bar=True),
        Field("Computing", "ns"),
        Field("Gaps", "ns"),
        Field("Not overlapped", "ns", minor=True),
        Field("All", "ns", minor=True),
        Field("Waits", "ns"),
        Field("Makes wait", "ns"),
        Field("Peak memory", "bytes", minor=True),
        Field("Verdict"),
    ]
    rows = [
        (
            rank.label,
            rank.own_time,
            rank.reading.time.computing,
            rank.reading.types[IDLE],
            rank.reading.time.exposed_communication,
            rank.duration,
            *((rank.waiting.waited, rank.waiting.caused) if rank.waiting.shared else (None, None)),
            rank.reading.peak_memory,
            "slow" if facts.is_slow(rank) else "only waits" if facts.only_waits(rank) else "",
        )
        for rank in facts.slowest
    ]
    places, names = [float(place) for place in range(len(rows))], [some([rank]) for rank in facts.ranks]
    series = [
        Series("Own time", places, [rank.own_time for rank in facts.ranks], "points", names),
        Series("Waits for others", places, [rank.waiting.waited for rank in facts.ranks], "points", names),
    ]
    plots = [Plot(Axis("Ranks, in order"), Axis("Time", "ns"), series)] if len(rows) > 4 else []
    return [*plots, *listed(fields, rows, brief=8)]


def _causes(facts: RankFacts) -> list[AnyBlock]:
    slowest = [rank for rank in facts.slowest[:_EXPLAINED_RANKS] if rank.own_time > facts.usual_time]
    slowest = list(filter(facts.is_slow, slowest)) or slowest
    causes = [(rank, each) for rank in slowest for each in facts.excesses(rank)[:5]]
    rows = [(rank.label, *each) for rank, each in sorted(causes, key=lambda cause: -cause[1].excess)]
    times = [Field("Time", "ns"), Field("Other ranks' median", "ns"), Field("Excess", "ns", change=True)]
    return listed([Field("Rank"), Field("Operator"), *times], rows, brief=4 * any(map(facts.is_slow, slowest)))


def _operators(facts: RankFacts) -> list[AnyBlock]:
    totals: collections.Counter[str] = collections.Counter()
    for rank in facts.ranks:
        totals.update(rank.reading.types)
    del totals[IDLE]
    rows = []
    for name, total in totals.most_common(LISTED):
        times = [rank.reading.types.get(name, 0) for rank in facts.ranks]
        most = max(times), facts.ranks[times.index(max(times))].label
        rows.append((name, round(statistics.mean(times)), share(total, totals.total()), min(times), *most))
    fields = [Field("Type"), Field("Mean rank", "ns"), Field("Of computing", "%", bar=True)]
    return listed([*fields, Field("Least", "ns"), Field("Most", "ns"), Field("On rank")], rows, brief=3)

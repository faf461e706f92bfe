"""The report on one rank of a model."""

import collections
import statistics

from npu_insight.analysis.views.breakdown import DeviceTime
from npu_insight.importing.card import Card
from npu_insight.queries.members import rank_number
from npu_insight.reports.document import (
    AnyBlock,
    Axis,
    Cell,
    Field,
    Metric,
    Metrics,
    Plot,
    Report,
    Section,
    Series,
    Shares,
)
from npu_insight.reports.layout import listed, sections
from npu_insight.reports.model.device import LISTED, Operator, read_device
from npu_insight.reports.model.facts import ModelFacts, read_facts
from npu_insight.reports.model.memory import Memory
from npu_insight.reports.model.rules import RULES
from npu_insight.reports.units import rough, share, size, whole_percent

STATES = ("Computing", "Communication, not overlapped", "Idle")
_SHARE = Field("Share", "%", bar=True)


async def model_report(card: Card) -> Report:
    facts = await read_facts(card, await read_device(card))
    about: dict[str, Cell] = {
        "rank": rank_number(card.profile),
        "device": card.profile.device_id if card.profile.device_id.isdecimal() else "",
        "steps": len(facts.steps),
    }
    return Report(
        kind="model",
        name=card.profile.run_path.name,
        duration=facts.duration or None,
        summary=_summary(facts),
        facts=[Metric(name, value) for name, value in about.items() if value],
        findings=RULES.findings(facts),
        sections=_sections(facts),
    )


def time_shares(time: DeviceTime) -> list[AnyBlock]:
    parts = [Metric(name, part, "ns") for name, part in zip(STATES, time, strict=True)]
    return [Shares(parts, brief=len(parts))] if sum(time) else []


def where_time_goes(time: DeviceTime) -> str:
    """The device's states with their shares, the largest first."""
    parts = sorted(zip(time, ("computing", "communication that nothing overlaps", "idle"), strict=True), reverse=True)
    texts = [
        f"{whole_percent(share(part, sum(time)))} {'is ' * (place == 0)}{name}"
        for place, (part, name) in enumerate(parts)
        if part
    ]
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def _summary(facts: ModelFacts) -> str:
    if not facts.duration:
        text = "No operator was recorded on the device."
        if facts.calls:
            text += f" Of {rough(facts.span)} traced, {facts.calls[0].name} takes most: {rough(facts.calls[0].total)}."
        return text + (f" Allocated memory peaks at {size(facts.memory.allocated)}." if facts.memory.allocated else "")
    text = f"Of {rough(facts.duration)} on the device, {where_time_goes(facts.time)}."
    if facts.edges:
        text += f" {rough(facts.edges)} of the idle time lies before the first operator or after the last."
    return text


def _sections(facts: ModelFacts) -> list[Section]:
    return sections(
        ("time", "Device time", [*time_shares(facts.time), *_steps(facts)]),
        ("operators", "Top operators", _operators(facts)),
        ("communication", "Communication", _communication(facts)),
        ("gaps", "Largest idle gaps", _gaps(facts)),
        ("host", "Host", _host(facts)),
        ("memory", "Memory", _memory(facts.memory)),
        ("advisors", "Advisors", _advisors(facts)),
    )


def _steps(facts: ModelFacts) -> list[AnyBlock]:
    fields = [Field("Step"), Field("On the host", "ns"), Field(STATES[0], "ns"), Field(STATES[1], "ns")]
    blocks = listed(fields, sorted(facts.steps, key=lambda step: -step.duration), LISTED)
    if len(times := [float(step.duration) for step in facts.steps]) > 1:
        figures = {"median step": statistics.median(times), "fastest": min(times), "slowest": max(times)}
        series = Series("Step", list(range(1, len(times) + 1)), times, "bars", [step.name for step in facts.steps])
        metrics = Metrics([Metric(name, round(value), "ns") for name, value in figures.items()], brief=3)
        blocks = [metrics, Plot(Axis("Step"), Axis("Time on the host", "ns"), [series]), *blocks]
    return blocks


def _operators(facts: ModelFacts) -> list[AnyBlock]:
    whole = sum(each.total for each in facts.types)

    def figures(each: Operator) -> tuple[Cell, ...]:
        return each.calls, each.total, share(each.total, whole), each.total // each.calls, each.pipe, each.pipe_share

    fields = [Field("Calls"), Field("Total", "ns"), Field("Of computing", "%", bar=True), Field("Mean", "ns")]
    fields += [Field("Busiest pipe"), Field("Active", "%")]
    types = [(each.name, each.core, *figures(each)) for each in facts.types]
    shapes = [(each.name, each.shapes, *figures(each)) for each in facts.shapes]
    return [
        *listed([Field("Type"), Field("Core", minor=True), *fields], types, LISTED, brief=4),
        *listed([Field("Operator"), Field("Input shapes"), *fields], shapes, title="The costliest shapes"),
    ]


def _communication(facts: ModelFacts) -> list[AnyBlock]:
    if not facts.communication:
        return []
    hidden = max(0, facts.communication_time - facts.time.exposed_communication)
    totals = [Metric("all communication", facts.communication_time, "ns"), Metric("hidden by computing", hidden, "ns")]
    types = [(each.name, each.calls, each.total, each.longest) for each in facts.communication]
    longest = [(each.name, each.start - facts.origin, *each[2:]) for each in facts.collectives]
    times = [Field(name, "ns") for name in ("At", "Duration", "Not overlapped", "Longest wait for a peer")]
    return [
        Metrics(totals),
        *listed([Field("Type"), Field("Calls"), Field("Total", "ns", bar=True), Field("Longest", "ns")], types, LISTED),
        *listed([Field("Collective"), *times], longest, title="The longest"),
    ]


def _gaps(facts: ModelFacts) -> list[AnyBlock]:
    silent = "(little or nothing recorded)" if facts.calls else ""
    rows = [(gap.duration, gap.start - facts.origin, gap.call or silent, gap.place) for gap in facts.gaps]
    fields = [Field("Idle", "ns"), Field("At", "ns"), Field("The host was in"), Field("Python")]
    return listed(fields, rows, brief=3 * (share(facts.gap_time, facts.run) >= 1))


def _host(facts: ModelFacts) -> list[AnyBlock]:
    counts = [Field("Calls"), Field("Total", "ns", bar=True)]
    blocking = [Field("Call"), Field("Python"), *counts, Field("Longest", "ns")]
    calls, brief = [Field("Call"), Field("Layer"), *counts], 0 if facts.duration else 8
    return [
        *listed(blocking, facts.blockers, LISTED, title="Calls that wait for the device"),
        *listed(calls, facts.calls, title="The costliest calls, with the calls inside them", brief=brief),
    ]


def _memory(memory: Memory) -> list[AnyBlock]:
    peaks = [
        Metric("peak allocated", memory.allocated, "bytes"),
        Metric("at", memory.peak_at, "ns"),
        Metric("peak reserved", memory.reserved, "bytes"),
    ]
    blocks: list[AnyBlock] = []
    if known := [metric for metric in peaks if metric.value is not None]:
        blocks.append(Metrics(known, brief=len(known)))
    if curves := memory.curves:
        if memory.peak_at is not None and memory.allocated:
            curves = [*curves, Series(curves[0].name, [memory.peak_at], [memory.allocated], "points", ["Peak"])]
        blocks.append(Plot(Axis("Time", "ns"), Axis("Memory", "bytes"), curves))
    components = [(each.name, each.size) for each in memory.components]
    fields = [Field("CANN component"), Field("Peak reserved", "bytes", bar=True)]
    return [*blocks, *_alive(memory), *listed(fields, components, LISTED, brief=0 if known else 3)]


def _alive(memory: Memory) -> list[AnyBlock]:
    alive: list[tuple[str, int | None, int]] = [*memory.alive]
    traced = sum(each.size for each in memory.alive)
    whole = max(memory.allocated or 0, traced)
    if alive and share(whole - traced, whole) >= 1:
        alive.append(("(from before the capture)", None, whole - traced))
    rows = [(*each, share(each[2], whole)) for each in sorted(alive, key=lambda each: -each[2])]
    return listed([Field("Alive at the peak"), Field("Blocks"), Field("Size", "bytes"), _SHARE], rows, LISTED, brief=3)


def _advisors(facts: ModelFacts) -> list[AnyBlock]:
    counts: collections.Counter[str] = collections.Counter()
    rows = []
    for advisor, rule, name, matches, total in facts.advice:
        counts[advisor] += matches
        rows.append((advisor, " ".join(rule.steps) or name, matches, total, rule.replacement or rule.note))
    fields = [Field("Advisor"), Field("Match"), Field("Count"), Field("Time of its first part", "ns"), Field("Advice")]
    totals = Metrics([Metric(name, count) for name, count in counts.items()], brief=len(counts))
    return [totals, *listed(fields, rows, 2 * LISTED)] if rows else []

"""Compares models by their device time, their operators and their memory."""

import collections
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from npu_insight.importing.card import Card
from npu_insight.queries.members import rank_number
from npu_insight.reports.changes import Differences, labels, side_by_side, time_changes
from npu_insight.reports.document import AnyBlock, Axis, Change, Field, Metric, Plot, Series
from npu_insight.reports.layout import listed, sections
from npu_insight.reports.model.device import LISTED, by_shape, by_type, read_device
from npu_insight.reports.model.host import Host
from npu_insight.reports.model.memory import Memory, read_memory
from npu_insight.reports.model.report import STATES
from npu_insight.reports.model.runs import Capture
from npu_insight.reports.units import number, rough

Sums = Mapping[str, float]


@dataclass
class Totals:
    """A run's figures, summed over its ranks. Its memory is that of the rank with the highest peak."""

    ranks: int = 0
    steps: int = 0
    duration: int = 0
    """The slowest rank's, from its first operator to its last: the rest depends on the profiler's start and stop."""
    states: collections.Counter[str] = field(default_factory=collections.Counter)
    types: collections.Counter[str] = field(default_factory=collections.Counter)
    calls: collections.Counter[str] = field(default_factory=collections.Counter)
    shapes: collections.Counter[str] = field(default_factory=collections.Counter)
    collectives: collections.Counter[str] = field(default_factory=collections.Counter)
    memory: Memory = field(default_factory=Memory)

    async def add(self, card: Card) -> Capture:
        device, memory = await read_device(card), await read_memory(card)
        computing = device.rows(communication=False)
        types = by_type(computing)
        self.ranks += 1
        self.steps = max(self.steps, len(await (await Host.of(card)).steps(device)))
        time = device.time._replace(free=device.gaps.length)
        self.duration = max(self.duration, sum(time))
        self.memory = max(memory, self.memory, key=lambda each: each.allocated or 0)
        _add(self.states, zip(STATES, time, strict=True))
        _add(self.types, ((each.name, each.total) for each in types))
        _add(self.calls, ((each.name, each.calls) for each in types))
        _add(self.shapes, ((f"{each.name} [{each.shapes}]", each.total) for each in by_shape(computing, None)))
        _add(self.collectives, ((each.name, each.total) for each in by_type(device.rows(communication=True))))
        return Capture(rank_number(card.profile), device.span)


def _add(sums: collections.Counter[str], values: Iterable[tuple[str, int]]) -> None:
    for name, value in values:
        sums[name] += value


def compare_models(runs: Sequence[Totals]) -> Differences:
    """Times are the mean over ranks, and are per step if the runs differ in their number of steps."""
    per_step = all(run.steps for run in runs) and len({run.steps for run in runs}) > 1
    steps = [run.steps if per_step else 1 for run in runs]

    def means(sums: Callable[[Totals], Mapping[str, int]]) -> list[Sums]:
        return [
            {name: value / (run.ranks * count) for name, value in sums(run).items()}
            for run, count in zip(runs, steps, strict=True)
        ]

    states, types, calls = means(lambda run: run.states), means(lambda run: run.types), means(lambda run: run.calls)
    changes = time_changes("operator", types, lambda name: _calls(name, types, calls))
    changes += [change for change in time_changes("device", states) if change.name != STATES[0] or not changes]
    durations = [round(run.duration / count) or None for run, count in zip(runs, steps, strict=True)]
    figures = list(map(_figures, runs, durations, states, calls))
    parts = sections(
        ("time", "Device time", [side_by_side(figures, brief=len(figures[0]))]),
        ("shapes", "Operators by shape", _table("Operator", "ns", means(lambda run: run.shapes))),
        ("communication", "Communication, overlapped or not", _table("Type", "ns", means(lambda run: run.collectives))),
        ("memory", "Memory", _memory([run.memory for run in runs])),
    )
    cause = _cause(changes) + " The runs differ in their number of steps, so times are per step." * per_step
    cause += " Durations are the longest rank's, and changes the mean rank's." * any(run.ranks > 1 for run in runs)
    return Differences(durations, changes, parts, cause.strip())


def _figures(run: Totals, duration: int | None, states: Sums, calls: Sums) -> list[Metric]:
    return [
        Metric("First operator to last", duration, "ns"),
        *(Metric(name, round(time), "ns") for name, time in states.items()),
        Metric("Operator calls", round(sum(calls.values()))),
        *[Metric("Steps", run.steps)] * (run.steps > 0),
        *[Metric("Ranks", run.ranks)] * (run.ranks > 1),
    ]


def _calls(name: str, times: Sequence[Sums], calls: Sequence[Sums]) -> str:
    before, after = calls[0].get(name, 0), calls[-1].get(name, 0)
    if not before or not after:
        return f"new; calls: {number(after)}" if after else f"gone; calls: {number(before)}" if before else ""
    count = number(before) if before == after else f"{number(before)} → {number(after)}"
    return f"calls: {count}; each: {number(times[0][name] / before / 1e3)} → {number(times[-1][name] / after / 1e3)} µs"


def _cause(changes: list[Change]) -> str:
    largest = max(changes, key=lambda change: abs(change.change), default=None)
    if not largest or not largest.change:
        return ""
    names = {STATES[0]: "computing", STATES[1]: "communication that nothing overlaps", STATES[2]: "idle time"}
    more = "more" if largest.change > 0 else "less"
    return f"The largest change is in {names.get(largest.name, largest.name)}: {rough(abs(largest.change))} {more}."


def _table(name: str, unit: str, runs: Sequence[Sums], brief: int = 0) -> list[AnyBlock]:
    changes = sorted(time_changes("", runs), key=lambda change: -abs(change.change))
    fields = [Field(name), *(Field(label, unit) for label in labels(len(runs))), Field("Change", unit, change=True)]
    rows = [(each.name, *each.times, each.change) for each in changes if each.change]
    return listed(fields, rows, LISTED, brief=brief)


def _memory(runs: Sequence[Memory]) -> list[AnyBlock]:
    if not any(run.allocated for run in runs):
        return []
    peaks = [
        [Metric("Peak allocated", run.allocated, "bytes"), Metric("Peak reserved", run.reserved, "bytes")]
        for run in runs
    ]
    named = zip(labels(len(runs)), runs, strict=True)
    curves = [Series(label, curve.x, curve.y, curve.style) for label, run in named for curve in run.curves[:1]]
    plots = [Plot(Axis("Time", "ns"), Axis("Allocated", "bytes"), curves)] if curves else []
    alive = [collections.Counter[str]() for _ in runs]
    for run, sizes in zip(runs, alive, strict=True):  # only text exports mark CANN's blocks
        _add(sizes, ((each.name.removeprefix("cann::"), each.size) for each in run.alive))
    return [side_by_side(peaks, brief=2), *plots, *_table("Alive at the peak", "bytes", alive, 3)]

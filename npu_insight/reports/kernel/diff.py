"""Runs of a kernel side by side: by metric, by position under the roofs, and by source line."""

import math
from collections.abc import Sequence

import msgspec

from npu_insight.analysis.kernel.matching import costs_as_in
from npu_insight.analysis.kernel.summary import Kernel, PipeUse
from npu_insight.analysis.kernel.trace import COMPUTE_PIPES, TRANSFER_PIPES
from npu_insight.importing.card import Card
from npu_insight.reports.changes import Differences, labels, side_by_side, time_changes
from npu_insight.reports.document import AnyBlock, Cell, Change, Field, Metric
from npu_insight.reports.kernel.facts import read_kernel
from npu_insight.reports.kernel.sections import TOP, hit_rates, nanoseconds, roof_plots
from npu_insight.reports.layout import listed, sections
from npu_insight.reports.units import counted, number, size, time

_SAME = 0.02
"""Figures within this share of each other count as unchanged."""

LineCosts = list[dict[str, int]]
"""For each run, the cost of each line by its name."""


async def compare_kernels(cards: Sequence[Card]) -> Differences:
    runs = [await read_kernel(card) for card in cards]
    pipes = _pipes_by_name(runs)
    busy = [{name: use.busy * 1000 for name, use in run.items() if use.busy} for run in pipes]
    changes = []
    if busy[0] and busy[-1]:
        changes = time_changes("pipe", busy, lambda name: _detail(pipes[0].get(name), pipes[-1].get(name)))
    cause = _cause(runs, pipes, changes)
    if (before := runs[0].block_dim) and (after := runs[-1].block_dim) and before != after:
        cause = f"It runs as {counted(after, 'block')}, not {before:,}. {cause}".strip()
    costs, texts = _line_costs(runs)
    changes += _wait_changes(runs) + _line_changes(runs[0], costs, texts)
    shown = sections(
        ("metrics", "Metrics", _tables([_metrics(run, named) for run, named in zip(runs, pipes, strict=True)])),
        ("roofline", "Roofline", _roofline(runs)),
        ("lines", "Source lines", _lines(runs[-1].code.unit, costs, texts)),
    )
    durations = [nanoseconds(run.duration) for run in runs]
    return Differences(durations, changes, shown, cause)


def _pipes_by_name(runs: list[Kernel]) -> list[dict[str, PipeUse]]:
    """A pipe's name says which cores it is on only where there are several kinds."""
    mixed = len({use.kind for run in runs for use in run.pipes}) > 1
    return [
        {f"{use.pipe} ({use.kind})" if mixed else use.pipe: _of_core(use, run) for use in run.pipes} for run in runs
    ]


def _of_core(use: PipeUse, run: Kernel) -> PipeUse:
    """Over all the blocks of a core: the same work in more blocks is no less work."""
    busy, instructions = (value and value * run.blocks_a_core for value in (use.busy, use.instructions))
    return msgspec.structs.replace(use, busy=busy, instructions=instructions)


def _same(first: float | None, last: float | None) -> bool:
    return math.isclose(first or 0, last or 0, rel_tol=_SAME)


def _detail(first: PipeUse | None, last: PipeUse | None, things: str = "") -> str:
    if not first or not last or not first.instructions or not last.instructions:
        return ""
    things = things or ("transfers a core" if first.pipe in TRANSFER_PIPES else "instructions a core")
    before, after = (number(round(use.instructions or 0)) for use in (first, last))
    if _same(first.instructions, last.instructions):
        text = f"the same {after} {things}"
    else:
        text = f"{before} → {after} {things}"
    if first.transfer_bytes and last.transfer_bytes and not _same(first.transfer_bytes, last.transfer_bytes):
        text += f", {size(first.transfer_bytes)} → {size(last.transfer_bytes)} each"
    return text


def _manner(first: PipeUse, last: PipeUse) -> str:
    """How a pipe's transfers differ, as in "far fewer, larger"."""
    if first.pipe not in TRANSFER_PIPES or not first.instructions or not last.instructions:
        return ""
    words, ratio = [], last.instructions / first.instructions
    if not _same(ratio, 1):
        words.append("far " * (not 1 / 3 < ratio < 3) + ("fewer" if ratio < 1 else "more"))
    if first.transfer_bytes and last.transfer_bytes and not _same(first.transfer_bytes, last.transfer_bytes):
        words.append("larger" if last.transfer_bytes > first.transfer_bytes else "smaller")
    return ", ".join(words)


def _cause(runs: list[Kernel], pipes: list[dict[str, PipeUse]], changes: list[Change]) -> str:
    """The pipe that moved furthest in the direction of the duration, if that accounts for a fair part of it."""
    before, after = runs[0].duration, runs[-1].duration
    if not before or not after or _same(before, after) or not changes:
        return ""
    total = (after - before) * 1000
    top = max(changes, key=lambda change: change.change / total)
    if top.change / total < 0.25:
        return "No pipe accounts for that: what changed is how long they wait."
    first, last = pipes[0].get(top.name), pipes[-1].get(top.name)
    effect = f"active for {time(abs(top.change))} {'less' if top.change < 0 else 'more'}"
    if first and last and (manner := _manner(first, last)):
        detail = _detail(first, last, "a core")
        text = f"The cause is {manner} {top.name} transfers ({detail}): that pipe is {effect}."
    else:
        text = f"Most of all, {top.name} is {effect}" + (f" ({top.detail})." if top.detail else ".")
    steady = [
        use.pipe
        for name, use in pipes[0].items()
        if use.pipe in COMPUTE_PIPES and name != top.name and (other := pipes[-1].get(name))
        if _same(use.busy, other.busy) and _same(use.instructions, other.instructions)
    ]
    return f"{text} {' and '.join(dict.fromkeys(steady)).capitalize()} work is unchanged." if steady else text


def _waits(run: Kernel) -> dict[str, float]:
    """Time that is lost, in nanoseconds."""
    waits = {}
    if run.duration and run.cores and run.counters_fit:
        waits["Launch and imbalance"] = max(
            0, run.duration - run.blocks_a_core * max(cores.mean for cores in run.cores)
        )
    if run.conflict_share is not None and (cores := run.times("vector") or run.times("aicore")):
        waits["UB bank conflicts"] = run.conflict_share / 100 * cores.mean * run.blocks_a_core
    if run.overlap:
        waits["Missed overlap"] = sum(core.hideable for core in run.overlap) / len(run.overlap)
    return {name: 1000 * value for name, value in waits.items()}


def _wait_changes(runs: list[Kernel]) -> list[Change]:
    """What one of the two runs did not collect has not changed to or from nothing."""
    changes = time_changes("wait", [_waits(run) for run in runs])
    return [change for change in changes if None not in (change.times[0], change.times[-1])]


def _metrics(run: Kernel, pipes: dict[str, PipeUse]) -> list[Metric]:
    metrics = [Metric("Duration", nanoseconds(run.duration), "ns"), Metric("Blocks", run.block_dim)]
    metrics += [Metric(f"{name} active", use.share, "%") for name, use in pipes.items()]
    metrics += hit_rates(run)
    for name, use in pipes.items():
        metrics.append(Metric(f"{name} instructions a core", use.instructions and round(use.instructions)))
        metrics.append(Metric(f"{name} mean transfer", use.transfer_bytes and round(use.transfer_bytes), "bytes"))
    metrics += [Metric(f"Slowest {cores.kind} core", nanoseconds(cores.slowest[1]), "ns") for cores in run.cores]
    metrics += [Metric("Blocked by UB bank conflicts", run.conflict_share, "%"), Metric("Clock", run.frequency, "MHz")]
    metrics += [Metric(use.path, use.bandwidth, "GB/s") for use in run.paths]
    metrics += [Metric(f"Stalls: {reason}", samples, "samples") for reason, samples in run.stalls.items()]
    return [metric for metric in metrics if metric.value is not None]


def _tables(runs: list[list[Metric]], brief: int = 8) -> list[AnyBlock]:
    return [side_by_side(runs, brief=brief)] if any(runs) else []


def _roofline(runs: list[Kernel]) -> list[AnyBlock]:
    positions = [
        [
            Metric(name, value, unit, f"{roof.chart}: {roof.path}")
            for roof in sorted(run.roofs, key=lambda roof: -roof.roof_share)
            for name, value, unit in (
                ("Share of the roof", roof.roof_share, "%"),
                ("Intensity", roof.intensity, "Ops/byte"),
                ("Performance", roof.performance, "TOps/s"),
            )
        ]
        for run in runs
    ]
    points = {label: run.roofs for label, run in zip(labels(len(runs)), runs, strict=True)}
    return [*_tables(positions, brief=3), *roof_plots(points)]


def _line_costs(runs: list[Kernel]) -> tuple[LineCosts, dict[str, str]]:
    """The lines are named as in the last run, and come with their text. Runs that measure cost otherwise have none."""
    last = runs[-1].code
    if not last.unit or runs[0].code.unit != last.unit:
        return [], {}
    costs: LineCosts = []
    texts = {}
    for run in runs:
        costs.append({})
        for (file, line), cost in (costs_as_in(run.code, last) if run.code.unit == last.unit else {}).items():
            name = f"{file}:{line}" if line >= 0 else f"{file}:{-line} (removed)"
            source = (last if line >= 0 else run.code).sources.get(file, [])
            texts[name] = source[abs(line) - 1].strip() if 0 < abs(line) <= len(source) else ""
            costs[-1][name] = cost
    return costs, texts


def _line_changes(first: Kernel, costs: LineCosts, texts: dict[str, str]) -> list[Change]:
    """Cost becomes time at the first run's rate, so that a line whose cost is the same shows no change."""
    if not costs or not first.duration or not first.code.lines or first.code.unit == "executions":
        return []
    rate = first.duration * 10 * first.code.lines[0].share / first.code.lines[0].cost
    times = [{name: cost * rate for name, cost in run.items()} for run in costs]
    return [change for change in time_changes("line", times, texts.__getitem__) if change.change]


def _lines(unit: str, costs: LineCosts, texts: dict[str, str]) -> list[AnyBlock]:
    changes = {name: change for name in texts if (change := costs[-1].get(name, 0) - costs[0].get(name, 0))}
    names = sorted(changes, key=lambda name: -abs(changes[name]))
    rows: list[list[Cell]] = [[n, *(run.get(n) for run in costs), changes[n], texts[n]] for n in names]
    fields = [Field("Line"), *(Field(label, unit) for label in labels(len(costs))), Field("Change", unit, change=True)]
    return listed([*fields, Field("Source")], rows, TOP, brief=3)

"""The six advisors. Each takes a card and a window, and gives `Advice`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from npu_insight.analysis.advice import rules
from npu_insight.analysis.advice.kernels import (
    AI_CPU_COLUMNS,
    FUSION_COLUMNS,
    KernelAdvice,
    ai_cpu_advice,
    fusion_advice,
    on_ai_cpu,
)
from npu_insight.analysis.advice.rules import Rule
from npu_insight.analysis.advice.sequences import Matches, find_sequences, outermost
from npu_insight.analysis.views.locate import nearest
from npu_insight.analysis.views.window import ALWAYS, Window
from npu_insight.arrays.arrow import to_arrow, to_texts
from npu_insight.arrays.joins import take
from npu_insight.arrays.texts import places, sort_keys
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.importing.card import Card
from npu_insight.queries.events import named, threads, timeline_of
from npu_insight.storage.table import Part
from npu_insight.storage.tables.kernels import KERNELS
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Slices

_FRAMEWORK = (Layer.FRAMEWORK, Layer.OTHER)


@dataclass(frozen=True)
class Advice:
    """A row per finding, which is the first call or kernel of a match. Times are absolute nanoseconds."""

    slice: Array
    """Its slice on the timeline, or -1 for a kernel that has none."""
    start: Array
    duration: Array
    last_start: Array
    """When the last call or kernel of the match began."""
    rule: Array
    """Its place in `rules`."""
    name: pa.Array
    rules: tuple[Rule, ...]

    def __len__(self) -> int:
        return len(self.slice)

    def __getitem__(self, rows: Array) -> "Advice":
        columns = (self.slice, self.start, self.duration, self.last_start, self.rule)
        slices, start, duration, last_start, rule = (column[rows] for column in columns)
        return Advice(slices, start, duration, last_start, rule, self.name.take(to_arrow(rows)), self.rules)

    def within(self, window: Window) -> "Advice":
        """The matches of which every step touches the window."""
        inside = window.touches(self.last_start, self.start + self.duration)
        return self if inside.all() else self[np.flatnonzero(inside)]


Advisor = Callable[[Card, Window], Awaitable[Advice]]

_NONE = np.empty(0, np.int64)
_NO_ADVICE = Advice(_NONE, _NONE, _NONE, _NONE, _NONE, to_texts([]), ())


async def ai_cpu_operators(card: Card, window: Window = ALWAYS) -> Advice:
    """Kernels on AI CPU that have an equivalent, take a data type that AI Cores lack, or are slow."""

    async def find(timeline: Timeline) -> Advice:
        rows = on_ai_cpu((await card.table(KERNELS, ["core"]))["core"])
        if not len(rows):
            return _NO_ADVICE
        kernels = await card.table(KERNELS, AI_CPU_COLUMNS)
        return await _of_kernels(card, timeline, await compute(len(rows), lambda: ai_cpu_advice(kernels, rows)))

    return (await _kept(card, find, Part.KERNELS)).within(window)


async def operator_fusions(card: Card, window: Window = ALWAYS) -> Advice:
    """Runs of kernels on one stream that one fused operator can replace."""

    async def find(timeline: Timeline) -> Advice:
        kernels = await card.table(KERNELS, FUSION_COLUMNS)
        return await _of_kernels(card, timeline, await compute(len(kernels), lambda: fusion_advice(kernels)))

    return (await _kept(card, find, Part.KERNELS)).within(window)


async def aclnn_operators(card: Card, window: Window = ALWAYS) -> Advice:
    """Kernels of the aclnn operators that ran many times."""

    async def find(timeline: Timeline) -> Advice:
        tasks = await named(timeline, "(?i)^aclnn", threads(card, timeline, Layer.HARDWARE))
        return _each(timeline, tasks[np.bincount(tasks.name)[tasks.name] >= rules.ACLNN_REPEATS], Rule())

    return (await _kept(card, find)).within(window)


async def operator_dispatches(card: Card, window: Window = ALWAYS) -> Advice:
    """Calls that compile an operator as they run it, if there are many."""

    async def find(timeline: Timeline) -> Advice:
        calls = await named(timeline, f"(?i){rules.COMPILE_CALL}$", threads(card, timeline, Layer.CANN, Layer.OTHER))
        return _each(timeline, calls, rules.COMPILE)

    found = (await _kept(card, find)).within(window)
    return found if len(found) >= rules.COMPILE_REPEATS else _NO_ADVICE


async def affinity_optimizers(card: Card, window: Window = ALWAYS) -> Advice:
    """Steps of the optimizers that have a fused version for the NPU."""

    async def find(timeline: Timeline) -> Advice:
        steps = await named(timeline, r"^Optimizer\.step#", threads(card, timeline, *_FRAMEWORK))
        found = find_sequences(rules.OPTIMIZERS, timeline.texts, steps.name, steps.id)
        return _of_slices(timeline, steps, found, rules.OPTIMIZERS)

    return (await _kept(card, find)).within(window)


async def affinity_apis(card: Card, window: Window = ALWAYS) -> Advice:
    """Runs of outermost framework calls on one thread that one call made for the NPU can replace."""

    def search(timeline: Timeline, calls: Slices) -> Advice:
        lane = timeline.lane_numbers(calls.id)
        rows = outermost(calls, lane)
        found = find_sequences(rules.AFFINITY_APIS, timeline.texts, calls.name[rows], lane[rows])
        return _of_slices(timeline, calls[rows], found, rules.AFFINITY_APIS)

    async def find(timeline: Timeline) -> Advice:
        calls = await named(timeline, rules.API_CALLS, threads(card, timeline, *_FRAMEWORK))
        return await compute(len(calls), lambda: search(timeline, calls))

    return (await _kept(card, find)).within(window)


async def _kept(card: Card, find: Callable[[Timeline], Awaitable[Advice]], part: Part = Part.TIMELINE) -> Advice:
    """What `find` gives for the whole profile, computed once from the timeline and `part`."""
    timeline = await timeline_of(card)
    key = find.__qualname__, card.profile.device_id, await card.store(part)
    return await timeline.store.memo(key, lambda: find(timeline))


def _each(timeline: Timeline, slices: Slices, rule: Rule) -> Advice:
    rows = np.arange(len(slices))
    return _of_slices(timeline, slices, Matches(rows, rows, np.zeros_like(rows)), (rule,))


def _of_slices(timeline: Timeline, slices: Slices, found: Matches, matched: tuple[Rule, ...]) -> Advice:
    first = slices[found.first]
    name = pa.DictionaryArray.from_arrays(to_arrow(first.name), timeline.texts.combine_chunks())
    return Advice(first.id, first.start, first.duration, slices.start[found.last], found.rule, name, matched)


async def _of_kernels(card: Card, timeline: Timeline, advice: KernelAdvice) -> Advice:
    first, last, rule = advice.matches
    if not len(first):
        return _NO_ADVICE
    kernels = await card.table(KERNELS, ["name", "start", "duration"])
    start, name = sort_keys(kernels["start"]), kernels["name"].take(to_arrow(first)).combine_chunks()
    code = places(name, timeline.texts.combine_chunks())
    wanted = np.bincount(code[code >= 0], minlength=len(timeline.texts)) > 0
    tasks = await timeline.matching(wanted, threads(card, timeline, Layer.HARDWARE, Layer.OTHER))
    row = await compute(len(tasks), lambda: nearest(tasks.start, tasks.name, start[first], code))
    duration = np.where(row >= 0, take(tasks.duration, row, 0), sort_keys(kernels["duration"])[first])
    return Advice(take(tasks.id, row, -1), start[first], duration, start[last], rule, name, advice.rules)

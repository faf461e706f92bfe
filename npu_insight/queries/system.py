"""The state of the machine: the AI Cores' clock, and the host's scheduler."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from npu_insight.analysis.views import scheduling
from npu_insight.analysis.views.scheduling import Event, Schedule, TaskTime
from npu_insight.arrays.texts import matches
from npu_insight.compute import compute
from npu_insight.importing.card import Card
from npu_insight.queries.events import arguments, own_lanes, timeline_of
from npu_insight.storage.timeline.slices import Lane

THROTTLED_PERCENT = 5
_BATCH = 1 << 14


class Frequency(NamedTuple):
    """The AI Cores' clock over the whole run, in MHz."""

    lane: Lane
    lowest: float
    highest: float

    @property
    def drop(self) -> int:
        """How many whole percent the lowest lies under the highest."""
        return int(100 * (self.highest - self.lowest) / self.highest) if self.highest > 0 else 0

    @property
    def throttled(self) -> bool:
        return self.drop > THROTTLED_PERCENT


async def core_frequency(card: Card) -> Frequency | None:
    """The counter that dropped furthest, or None if the frequency was not collected."""
    timeline, found = await timeline_of(card), []
    for lane in own_lanes(card, timeline):
        if lane.kind == "counter" and "ai core freq" in lane.thread_name.lower():
            values = (await timeline.counter(lane)).values
            if len(values := values[np.isfinite(values)]):
                found.append(Frequency(lane, max(0.0, float(values.min())), float(values.max())))
    return max(found, key=lambda frequency: frequency.drop, default=None)


async def is_ftrace(card: Card) -> bool:
    """Whether the card's timeline is the Linux scheduler's."""
    timeline = await timeline_of(card)
    return bool(timeline.groups(scheduling.TASK_PROCESS) or timeline.groups(scheduling.CPU_PROCESS))


async def task_times(card: Card) -> list[TaskTime]:
    """A row for each Linux task on each CPU; none unless the timeline came from ftrace."""
    timeline = await timeline_of(card)

    async def read() -> list[TaskTime]:
        schedule = Schedule()
        await _feed(card, scheduling.TASK_PROCESS, scheduling.TASK_EVENTS, schedule.add_states)
        await _feed(card, scheduling.CPU_PROCESS, scheduling.CPU_EVENTS, schedule.add_cpu_events)
        return sorted(schedule.tasks.values(), key=lambda task: (task.comm, task.pid, task.cpu))

    return await timeline.store.memo(task_times, read)


async def _feed(card: Card, process: str, pattern: str, add: Callable[[Iterable[Event]], None]) -> None:
    """Hand over a process's events in batches, since their arguments are large once decoded."""
    timeline = await timeline_of(card)
    lanes = [lane for lane in timeline.lanes if lane.process_id == process]
    slices = await timeline.matching(matches(timeline.texts, pattern), lanes)
    for first in range(0, len(slices), _BATCH):
        batch = slices[first : first + _BATCH]
        threads = [lane.thread_id for lane in timeline.lanes_of(batch.id)]
        events = map(Event, threads, timeline.names[batch.name], batch.duration.tolist(), await arguments(card, batch))
        await compute(100 * len(batch), partial(add, events))

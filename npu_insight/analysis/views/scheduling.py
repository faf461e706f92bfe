"""What each Linux task did on each CPU, from the scheduler's events in an ftrace timeline."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

TASK_PROCESS, CPU_PROCESS = "Process Scheduling", "CPU Scheduling"
TASK_EVENTS, CPU_EVENTS = "^(Running|Runnable|Sleeping)$", "^(sched_switch|irq|softirq)$"

_TASK = re.compile(r"(.+):([0-9]{1,18})")
_CPU = re.compile(r"(?:CPU )?([0-9]{1,9})")
_KERNEL_TASK = re.compile("migration|swapper|kworker")


class Event(NamedTuple):
    thread: str
    name: str
    duration: int
    args: Mapping[str, object]


@dataclass
class TaskTime:
    """Times are nanoseconds. `cpu` is -1 where the events do not say."""

    comm: str
    pid: int
    cpu: int
    runnable: int = 0
    running: int = 0
    sleeping: int = 0
    switches: int = 0
    soft_irqs: int = 0
    soft_irq_time: int = 0
    hard_irqs: int = 0
    hard_irq_time: int = 0


class Schedule:
    """Takes the tasks' states first, and then the CPUs' events."""

    def __init__(self) -> None:
        self.tasks: dict[tuple[str, int], TaskTime] = {}

    def add_states(self, events: Iterable[Event]) -> None:
        for event in events:
            key = event.thread, _cpu(event.args.get("cpu"))
            if key not in self.tasks and (named := _TASK.fullmatch(event.thread)):
                self.tasks[key] = TaskTime(named[1], int(named[2]), key[1])
            if task := self.tasks.get(key):
                state = event.name.lower()
                setattr(task, state, getattr(task, state) + event.duration)

    def add_cpu_events(self, events: Iterable[Event]) -> None:
        """Context switches and interrupts, but for those of the kernel's own tasks."""
        for event in events:
            args, switch = event.args, event.name == "sched_switch"
            thread = f"{args.get('prev_comm')}:{args.get('prev_pid')}" if switch else str(args.get("task"))
            task = self.tasks.get((thread, _cpu(event.thread)))
            if task is None or _KERNEL_TASK.search(task.comm):
                continue
            if switch:
                task.switches += 1
            elif event.name == "softirq":
                task.soft_irqs += 1
                task.soft_irq_time += event.duration
            else:
                task.hard_irqs += 1
                task.hard_irq_time += event.duration


def _cpu(text: object) -> int:
    return int(found[1]) if (found := _CPU.fullmatch(str(text))) else -1

"""Lines up the figures of several runs."""

import string
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from npu_insight.reports.document import UNIT, Cell, Change, Field, Metric, Rows, Section
from npu_insight.reports.units import show


class Differences(NamedTuple):
    """What one kind of profile supplies to a diff. The changes may come in any order."""

    durations: list[int | None]
    changes: list[Change]
    sections: list[Section]
    cause: str = ""
    """A sentence on why the last run differs from the first."""


def labels(runs: int) -> list[str]:
    """A, B, C and so on."""
    return [string.ascii_uppercase[run % 26] + str(run // 26 or "") for run in range(runs)]


def time_changes(
    group: str, runs: Sequence[Mapping[str, float]], detail: Callable[[str], str] = lambda _: ""
) -> list[Change]:
    """A change for each name, from each run's nanoseconds by name. A name that a run lacks took no time in it."""
    changes = []
    for name in dict.fromkeys(name for run in runs for name in run):
        times = [round(run[name]) if name in run else None for run in runs]
        changes.append(Change(group, name, times, (times[-1] or 0) - (times[0] or 0), detail(name)))
    return changes


def side_by_side(runs: Sequence[Sequence[Metric]], brief: int = 0) -> Rows:
    """A row for each metric, matched by name and place, with its value in each run and the last against the first."""
    found = [{(metric.name, metric.place, metric.unit): metric.value for metric in run} for run in runs]
    rows: list[list[Cell]] = []
    for key in dict.fromkeys(key for run in found for key in run):
        name, place, unit = key
        values = [run.get(key) for run in found]
        rows.append([f"{name} ({place})" if place else name, unit, *values, _relative(values[0], values[-1], unit)])
    fields = [Field("Metric"), Field("Unit", UNIT), *(Field(label) for label in labels(len(runs))), Field("Change")]
    return Rows(fields, rows, brief=brief)


def _relative(first: Cell, last: Cell, unit: str) -> str | None:
    if first == last:
        return None if first is None else "same"
    if not isinstance(first, int | float) or not isinstance(last, int | float):
        return None
    if unit == "%":
        return f"{last - first:+.1f} points" if round(last - first, 1) else "same"
    if not first:
        return None
    return show(percent, "%", signed=True) if round(percent := 100 * (last - first) / abs(first), 1) else "same"

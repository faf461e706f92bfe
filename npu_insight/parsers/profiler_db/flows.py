"""Arrows between the events that share a connection id."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from npu_insight.arrays.joins import lookup
from npu_insight.arrays.types import Array, Ints, Mask
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.parsers.profiler_db.family import Family
from npu_insight.parsers.profiler_db.tasks import is_id, link
from npu_insight.storage.timeline.writer import Bound


class Points(NamedTuple):
    """Slices that have a connection, the earliest first."""

    connection: Ints
    ends: Bound

    @classmethod
    def of(cls, family: Family) -> "Points":
        rows = np.flatnonzero(is_id(family.connection))
        rows = rows[np.argsort(family.slices.start[rows], kind="stable")]
        return cls(family.connection[rows], family.stored(rows))

    def take(self, rows: Ints) -> "Points":
        return Points(self.connection[rows], Bound._make(column[rows] for column in self.ends))

    def firsts(self) -> Ints:
        """For each, the earliest of its connection."""
        return lookup(self.connection, self.connection)


class Targets(NamedTuple):
    """Where arrows may end, and whether an arrow that does is drawn in an overview, and on a click."""

    points: Points
    in_category: Mask
    in_details: Mask


class Arrows(NamedTuple):
    """The arrows of one category, as `TimelineWriter.add_flows` takes them."""

    category: str
    source: Bound
    target: Bound
    columns: dict[str, Array]


def arrows(database: Database, families: dict[str, Family]) -> Iterator[Arrows]:
    """The categories in alphabetical order."""
    device = _device_work(Points.of(families["streams"]), Points.of(families["operators"]))
    calls, enqueues = _framework_calls(database, families["framework"])
    first = calls.firsts()
    is_later = first != np.arange(len(first))
    launchers = calls.take(np.flatnonzero((np.bincount(first)[first] == 1) & ~enqueues))
    hosts = {"HostToDevice": Points.of(families["cann"]), "MsTx": Points.of(families["marks"]), "async_npu": launchers}
    for category, sources in hosts.items():
        yield _arrows(category, sources, lookup(sources.connection, device.points.connection), device)
    always = np.ones(len(first), bool)
    for category, is_queued in (("async_task_queue", True), ("fwdbwd", False)):
        source = np.where(is_later & (enqueues[first] == is_queued), first, -1)
        yield _arrows(category, calls, source, Targets(calls, always, always))


def _framework_calls(database: Database, family: Family) -> tuple[Points, Mask]:
    """A call, once for each of its connections, and whether it puts work on the queue."""
    ids = database.read("CONNECTION_IDS", "", "id connectionId")
    rows = link(family.connection, ids["id"])
    linked = np.flatnonzero((rows >= 0) & is_id(ids["connectionId"]))
    linked = linked[np.argsort(family.slices.start[rows[linked]], kind="stable")]
    enqueues = np.array([name.startswith("Enqueue") for name in family.names])[family.slices.name[rows[linked]]]
    return Points(ids["connectionId"][linked], family.stored(rows[linked])), enqueues


def _device_work(tasks: Points, operators: Points) -> Targets:
    """An overview draws an arrow to a communication operator in place of its tasks; a click, to the first task too."""
    ends = Bound._make(np.r_[pair] for pair in zip(tasks.ends, operators.ends, strict=True))
    in_category = np.append(
        lookup(operators.connection, tasks.connection) < 0, np.ones(len(operators.connection), bool)
    )
    in_details = np.concatenate([each.firsts() == np.arange(len(each.connection)) for each in (tasks, operators)])
    return Targets(Points(np.append(tasks.connection, operators.connection), ends), in_category, in_details)


def _arrows(category: str, sources: Points, source: Ints, targets: Targets) -> Arrows:
    """`source` is each target's place among the sources, or -1."""
    rows = np.flatnonzero(source >= 0)
    rows = rows[np.argsort(source[rows], kind="stable")]
    ids, ends = targets.points.take(rows)
    columns = {"flow_id": ids, "in_category": targets.in_category[rows], "in_details": targets.in_details[rows]}
    return Arrows(category, sources.take(source[rows]).ends, ends, columns)

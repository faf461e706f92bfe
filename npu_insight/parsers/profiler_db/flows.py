"""Arrows between the events that share a connection id."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from npu_insight.arrays.arrow import to_coded
from npu_insight.arrays.joins import lookup
from npu_insight.arrays.types import Array, Ints, Mask
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.profiler_db.database import Database, open_database
from npu_insight.parsers.profiler_db.family import Family
from npu_insight.parsers.profiler_db.layout import read_layout
from npu_insight.parsers.profiler_db.tasks import is_id, link
from npu_insight.storage.timeline.flows import FlowWriter
from npu_insight.storage.timeline.slices import Ends
from npu_insight.storage.writer import StoreWriter


class Points(NamedTuple):
    """Slices of one family, each with a connection."""

    family: Family
    rows: Ints
    connection: Ints

    @classmethod
    def of(cls, family: Family) -> "Points":
        rows = np.flatnonzero(is_id(family.connection))
        return cls(family, rows, family.connection[rows]).by_time()

    def by_time(self) -> "Points":
        return self.take(np.argsort(self.family.events.start[self.rows], kind="stable"))

    def take(self, places: Ints) -> "Points":
        return Points(self.family, self.rows[places], self.connection[places])

    def ends(self, places: Ints | slice = slice(None)) -> Ends:
        return self.family.stored(self.rows[places])

    def firsts(self) -> Ints:
        """For each, the place of the first of its connection."""
        return lookup(self.connection, self.connection)


class Targets(NamedTuple):
    """Where arrows may end, and whether an arrow that does is drawn in an overview, and on a click."""

    connection: Ints
    ends: Ends
    in_category: Mask
    in_details: Mask


class Arrows(NamedTuple):
    """The arrows of one category, as `FlowWriter.add` takes them."""

    category: str
    source: Ends
    target: Ends
    columns: dict[str, Array]


def parse(job: Job, out: StoreWriter, context: Context) -> None:
    """The lanes are read again, for the numbers that the timeline gives their slices."""
    with (
        open_database(job, out.health, context, counted=["CONNECTION_IDS"]) as database,
        ThreadPoolExecutor(1) as thread,
    ):
        families, writer = read_layout(database, thread, context.progress, connected=True).families, FlowWriter(out)
        for category, source, target, columns in _arrows(database, families):
            if count := len(source.time):
                writer.add(category, source, target, name=to_coded(np.zeros(count, np.int32), [""]), **columns)


def _arrows(database: Database, families: dict[str, Family]) -> Iterator[Arrows]:
    """The categories in alphabetical order."""
    device = _device_work(Points.of(families["streams"]), Points.of(families["operators"]))
    yield _to_device("HostToDevice", Points.of(families["cann"]), device)
    yield _to_device("MsTx", Points.of(families["marks"]), device)
    calls, enqueues = _framework_calls(database, families["framework"])
    first = calls.firsts()
    yield _to_device("async_npu", calls.take(np.flatnonzero((np.bincount(first)[first] == 1) & ~enqueues)), device)
    later = np.flatnonzero(first != np.arange(len(first)))
    later = later[np.argsort(first[later], kind="stable")]
    for category, is_queued in (("async_task_queue", True), ("fwdbwd", False)):
        rows = later[enqueues[first[later]] == is_queued]
        always = np.ones(len(rows), bool)
        yield Arrows(
            category, calls.ends(first[rows]), calls.ends(rows), _columns(calls.connection[rows], always, always)
        )


def _framework_calls(database: Database, family: Family) -> tuple[Points, Mask]:
    """A call, once for each of its connections, the earliest first, and whether it puts work on the queue."""
    ids = database.read("CONNECTION_IDS", "", "id connectionId")
    calls = Points(family, link(family.connection, ids["id"]), ids["connectionId"])
    calls = calls.take(np.flatnonzero((calls.rows >= 0) & is_id(calls.connection))).by_time()
    return calls, np.array([name.startswith("Enqueue") for name in family.names]).take(family.events.name[calls.rows])


def _device_work(tasks: Points, operators: Points) -> Targets:
    """An overview draws an arrow to a communication operator in place of its tasks; a click, to the first task too."""
    ends = Ends._make(np.r_[pair] for pair in zip(tasks.ends(), operators.ends(), strict=True))
    in_category = np.append(
        lookup(operators.connection, tasks.connection) < 0, np.ones(len(operators.connection), bool)
    )
    in_details = np.concatenate([each.firsts() == np.arange(len(each.connection)) for each in (tasks, operators)])
    return Targets(np.append(tasks.connection, operators.connection), ends, in_category, in_details)


def _to_device(category: str, sources: Points, targets: Targets) -> Arrows:
    source = lookup(sources.connection, targets.connection)
    rows = np.flatnonzero(source >= 0)
    rows = rows[np.argsort(source[rows], kind="stable")]
    columns = _columns(targets.connection[rows], targets.in_category[rows], targets.in_details[rows])
    return Arrows(category, sources.ends(source[rows]), Ends._make(column[rows] for column in targets.ends), columns)


def _columns(connection: Ints, in_category: Mask, in_details: Mask) -> dict[str, Array]:
    return {"flow_id": connection, "in_category": in_category, "in_details": in_details}

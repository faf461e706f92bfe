"""Arrows between the events that share a connection id."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_insight.joins import Ints
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.parsers.profiler_db.events import Events
from npu_insight.parsers.profiler_db.tasks import is_id, link
from npu_insight.storage.timeline.model import Ends, Flows


class Points(NamedTuple):
    """Slices that have a connection, the earliest first."""

    connection: Ints
    slice: Ints

    @classmethod
    def of(cls, events: Events, first_slice: int) -> "Points":
        assert events.connection is not None
        rows = np.flatnonzero(is_id(events.connection))
        rows = rows[np.argsort(events.start[rows], kind="stable")]
        return cls(events.connection[rows], rows + first_slice)

    def where(self, keep: NDArray[np.bool_]) -> "Points":
        return Points(self.connection[keep], self.slice[keep])

    def firsts(self) -> NDArray[np.bool_]:
        """Which are the earliest of their connection."""
        return np.asarray(link(self.connection, self.connection) == np.arange(len(self.slice)))


def framework_flows(database: Database, calls: Events, first_slice: int) -> tuple[list[Flows], Points]:
    """The arrows among a framework's calls, and the calls that are left to have launched work on the device."""
    assert calls.connection is not None
    ids = database.read("CONNECTION_IDS", "id connectionId")
    rows = link(calls.connection, ids["id"])
    linked = np.flatnonzero((rows >= 0) & is_id(ids["connectionId"]))
    linked = linked[np.argsort(calls.start[rows[linked]], kind="stable")]
    points = Points(ids["connectionId"][linked], rows[linked] + first_slice)
    enqueues = np.array([text.startswith("Enqueue") for text in database.strings.texts])[calls.name[rows[linked]]]
    first = link(points.connection, points.connection)
    later = first != np.arange(len(first))
    flows = [
        _flows(category, points, points.where(later & (enqueues[first] == queued)))
        for category, queued in (("async_task_queue", True), ("fwdbwd", False))
    ]
    return flows, points.where((np.bincount(first)[first] == 1) & ~enqueues)


def launches(category: str, sources: Points, tasks: Points, operators: Points) -> Iterator[Flows]:
    """An overview draws an arrow to a communication operator in place of its tasks; a click, to the first task too."""
    yield _flows(category, sources, tasks, link(operators.connection, tasks.connection) < 0, tasks.firsts())
    yield _flows(category, sources, operators, None, operators.firsts())


def _flows(
    category: str,
    sources: Points,
    targets: Points,
    in_category: NDArray[np.bool_] | None = None,
    in_details: NDArray[np.bool_] | None = None,
) -> Flows:
    source = link(sources.connection, targets.connection)
    found = source >= 0
    ends = Ends(sources.slice[source[found]]), Ends(targets.slice[found])
    return Flows(
        category,
        *ends,
        ids=targets.connection[found],
        in_category=True if in_category is None else in_category[found],
        in_details=True if in_details is None else in_details[found],
    )

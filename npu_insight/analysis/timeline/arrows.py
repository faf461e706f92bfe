"""Chooses the arrows of a category to draw in a window."""

from typing import NamedTuple

import numpy as np

from npu_insight.arrays.grouping import order_by_code
from npu_insight.arrays.types import Array
from npu_insight.storage.timeline.slices import Ends, Flows

SCREEN_STEPS = 500
FAN_STEPS = 1000

_NEVER = -(1 << 62)


class Arrows(NamedTuple):
    """Flows, with what choosing among them needs."""

    source: Ends
    target: Ends
    connection: Array
    """A number, under the count of arrows, that those of one connection share."""
    before_source: Array
    """When the arrow before it on the same lane starts."""
    before_target: Array
    """When the arrow before it on the same lane ends."""

    @classmethod
    def of(cls, flows: Flows, rows: Array) -> "Arrows":
        """These rows of the flows, given as a mask."""
        source, target = flows.source, flows.target
        if not rows.all():
            source, target = (Ends(*(column[rows] for column in ends)) for ends in (source, target))
        return cls(source, target, _numbered(flows.flow_id[rows]), _time_before(source), _time_before(target))


def locked(flows: Flows, lanes: Array, start: int, end: int) -> Array:
    """Which flows belong to a connection that has an end in this stretch, on a lane that is true in `lanes`."""
    source, target = (lanes[ends.lane] & (ends.time >= start) & (ends.time <= end) for ends in flows[:2])
    return np.isin(flows.flow_id, flows.flow_id[source | target])


def thin_arrows(arrows: Arrows, start: int, end: int, origin: int) -> Array:
    """The rows to draw: of the connections that cross the window, those that are first on a lane in a step of time.

    A window too short to have steps shows the connections that have an end in it.
    """
    step = (end - start) // SCREEN_STEPS
    rows = np.flatnonzero((arrows.source.time <= end) & (arrows.target.time >= start))
    chosen = np.zeros(len(arrows.connection), bool)
    for ends, before in ((arrows.source, arrows.before_source), (arrows.target, arrows.before_target)):
        time = ends.time[rows]
        shown = before[rows] < (time - origin) // step * step + origin if step else (time >= start) & (time <= end)
        chosen[arrows.connection[rows[shown]]] = True
    return _thin_fans(arrows, rows[chosen[arrows.connection[rows]]], (end - start) // FAN_STEPS)


def _thin_fans(arrows: Arrows, rows: Array, step: int) -> Array:
    """Of one connection's arrows that end on one lane, those at least a step apart."""
    connection, lane, time = arrows.connection[rows], arrows.target.lane[rows], arrows.target.time[rows]
    order = np.lexsort((time, lane, connection))
    connection, lane, time = connection[order], lane[order], time[order]
    close = (connection[1:] == connection[:-1]) & (lane[1:] == lane[:-1]) & (np.diff(time) < step)
    kept = np.concatenate([[True], ~close])[: len(rows)]
    edges = np.flatnonzero(np.diff(close, prepend=False, append=False))
    for row, last in edges.reshape(-1, 2).tolist():
        while (row := row + int(time[row : last + 1].searchsorted(time[row] + step))) <= last:
            kept[row] = True
    return np.sort(rows[order[kept]])


def _numbered(ids: Array) -> Array:
    order = np.argsort(ids, kind="stable")
    ordered, found = ids[order], np.zeros(len(ids), np.intp)
    found[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1])
    return found


def _time_before(ends: Ends) -> Array:
    order = np.argsort(ends.time, kind="stable")
    order = order[order_by_code(ends.lane[order])]
    lane, found = ends.lane[order], np.full(len(order), _NEVER)
    found[order[1:]] = np.where(lane[1:] == lane[:-1], ends.time[order[:-1]], _NEVER)
    return found


def connected_flows(number: int, flows: Flows) -> Array:
    """The rows that share a connection with a flow at this slice."""
    ids = np.unique(flows.flow_id[(flows.source.slice == number) | (flows.target.slice == number)])
    return np.flatnonzero(np.isin(flows.flow_id, ids, kind="sort") & flows.in_details)

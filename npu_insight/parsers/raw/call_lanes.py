"""The host's calls as slices."""

from dataclasses import dataclass

import numpy as np

from npu_insight.arrays.keys import as_of, order_by, pick
from npu_insight.arrays.types import Ints, Mask
from npu_insight.parsers.raw import codes
from npu_insight.parsers.raw.calls import Calls
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.text import Text
from npu_insight.parsers.raw.tracks import CANN, Column, Flows, Slices, flows, host_process, thread_name

PREFIXES = {"acl": "AscendCL", "model": "Model", "node": "Node", "communication": "Communication", "runtime": "Runtime"}


@dataclass(frozen=True)
class CallLanes:
    """The calls that are shown."""

    slices: Slices
    connections: Ints
    """For each slice, its row among the calls."""
    rows: Ints
    """For each connection id, its row among the slices, or -1."""

    def flows_to(self, target: Slices, connection: Ints) -> Flows:
        """An arrow to each slice from the call that launched it."""
        return flows("HostToDevice", self.slices, pick(self.rows, connection), target)


def call_lanes(host: Host) -> CallLanes:
    calls, clock = host.calls, host.folder.host_clock
    start, end = clock.wall(calls.begin), clock.wall(calls.end)
    collected = (end if host.folder.follows_cpp else start) >= host.folder.started
    shown = np.flatnonzero(collected | _in_model_loads(calls))[::-1]
    # Calls are written as they end. In reverse, an outer call stays ahead of an inner one that begins with it.
    shown = shown[order_by(calls.thread[shown], calls.begin[shown])]
    rows = np.full(len(calls), -1)
    rows[shown] = np.arange(len(shown))
    calls = calls[shown]
    is_acl = calls.level == codes.ACL_LEVEL
    acl_class = Text.coded(codes.ACL_CLASSES, calls.type >> 16)
    name, level = calls.name, Text.coded(codes.LEVELS, calls.level)
    args: dict[str, Column] = {
        "Thread Id": calls.thread,
        "Mode": calls.type_name.replaced(is_acl, acl_class),
        "level": level,
        "id": calls.type_name.replaced(~is_acl, "0"),
        "item_id": calls.item_name,
        "connection_id": shown,
    }
    title = level.map(lambda text: f"{PREFIXES.get(text, 'Api')}@").followed_by(name)
    process = host_process(host.folder, "CANN", CANN)
    return CallLanes(Slices(process, calls.thread, thread_name, title, start[shown], end[shown], args), shown, rows)


def _in_model_loads(calls: Calls) -> Mask:
    """A model is often loaded before collection starts, and its calls are kept all the same."""
    loads = calls[calls.type_name.among("ModelLoad")]
    load = as_of([loads.thread], loads.begin, [calls.thread], calls.begin)
    return calls.end <= pick(loads.end, load)

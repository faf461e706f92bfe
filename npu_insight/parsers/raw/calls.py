"""The calls that the host's software stack reported, and which call encloses a record."""

from dataclasses import dataclass

import numpy as np

from npu_insight.arrays.keys import as_of, ints, last_match, occurrence, order_by, packed, pick
from npu_insight.arrays.types import Array, Ints
from npu_insight.parsers.raw.codes import COMMUNICATION_LEVEL
from npu_insight.parsers.raw.dictionaries import Dictionaries
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.host import API, EVENT
from npu_insight.parsers.raw.rows import Rows
from npu_insight.parsers.raw.slices import read_kinds, select
from npu_insight.parsers.raw.text import Text


@dataclass(frozen=True)
class Calls(Rows):
    """A call's row is its connection id, which ties it to the tasks that it launched."""

    level: Ints
    type: Ints
    thread: Ints
    begin: Ints
    """In host ticks, like `end`."""
    end: Ints
    item: Ints
    """A model's id, or the hash of an operator's name."""
    type_name: Text
    item_name: Text

    @property
    def name(self) -> Text:
        return self.type_name.replaced(self.level == COMMUNICATION_LEVEL, self.item_name)


class Nesting:
    """The calls of one level, ready to be asked which of them was running on a thread at some tick."""

    def __init__(self, calls: Calls, level: int) -> None:
        rows = np.flatnonzero((calls.level == level) & (calls.end > calls.begin))
        rows = rows[~calls.type_name[rows].among("StreamSyncTaskFinish")]
        # Calls are written as they end, so of two that begin together the later one is the outer.
        self._rows = rows = rows[::-1][order_by(calls.thread[rows[::-1]], calls.begin[rows[::-1]])]
        self._thread, self._begin, self._end = calls.thread[rows], calls.begin[rows], calls.end[rows]
        (reach,) = packed((self._thread, self._end))
        furthest = np.maximum.accumulate(reach)
        self._widest = np.searchsorted(furthest, furthest)

    def innermost(self, thread: Array, tick: Array) -> Ints:
        """The latest call to begin, if it is still running; else the call round that one; else -1."""
        tick = ints(tick)
        latest = as_of([self._thread], self._begin, [thread], tick)
        return self._if_running(np.where(pick(self._end, latest) >= tick, latest, pick(self._widest, latest)), tick)

    def outermost(self, thread: Array, tick: Array) -> Ints:
        tick = ints(tick)
        return self._if_running(pick(self._widest, as_of([self._thread], self._begin, [thread], tick)), tick)

    def owners(self, records: Records) -> Ints:
        """The call that each `compact` or `additional` record describes."""
        return self.innermost(records["thread"], records["tick"])

    def _if_running(self, places: Ints, tick: Ints) -> Ints:
        return np.where(pick(self._end, places) >= tick, pick(self._rows, places), -1)


def read_calls(host: Folder, names: Dictionaries) -> Calls:
    """Calls, and the intervals between paired events. A call that began before the collector did has no begin."""
    calls, events = read_kinds(host, [API, EVENT])
    calls = select(calls, calls["begin"] != 0)
    forward = host.host_clock.is_interval(calls["begin"], calls["end"])
    host.health.count("calls with impossible times skipped", int(np.count_nonzero(~forward)))
    calls = select(calls, forward)
    first, second = _paired(events)
    host.health.count("host events without a partner skipped", len(events) - 2 * len(first), warn=False)
    return Calls.joined(
        [_calls(calls, calls["begin"], calls["end"], names), _calls(first, first["tick"], second["tick"], names)]
    )


def _paired(events: Records) -> tuple[Records, Records]:
    events = events[np.argsort(ints(events["tick"]), kind="stable")]
    key = [events[field] for field in ("level", "thread", "type", "request", "item")]
    nth = occurrence(*key)
    closing = np.flatnonzero(nth % 2)
    opening = last_match([*key, nth], [*(column[closing] for column in key), nth[closing] - 1])
    return events[opening], events[closing]


def _calls(records: Records, begin: Array, end: Array, names: Dictionaries) -> Calls:
    level, kind, item = ints(records["level"]), ints(records["type"]), ints(records["item"])
    type_name = Text.named(lambda both: names.type_name(*divmod(both, 1 << 32)), level << 32 | kind)
    return Calls(level, kind, ints(records["thread"]), ints(begin), ints(end), item, type_name, names.names(item))

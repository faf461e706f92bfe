"""Storing a capture's tracks as the timeline that its exported JSON would give."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np

from npu_insight.arrays.types import Codes, Ints
from npu_insight.parsers.lanes import LaneBook
from npu_insight.parsers.raw import codes, tracks
from npu_insight.parsers.raw.columns import arrow_table
from npu_insight.parsers.raw.text import Text
from npu_insight.storage.timeline.args import ArgsWriter
from npu_insight.storage.timeline.drafts import NewEnds, NewFlows, NewSamples, NewSlices
from npu_insight.storage.timeline.traits import TRAITS_KEY, Traits
from npu_insight.storage.timeline.writer import write_timeline
from npu_insight.storage.writer import StoreWriter


class TrackWriter:
    """Takes tracks, flows after the slices that they join, and then must be written."""

    def __init__(self, out: StoreWriter) -> None:
        self._out, self._args, self._book = out, ArgsWriter(out), LaneBook()
        self._names = [""]
        none, no_codes = np.empty(0, np.int64), np.empty(0, np.int32)
        self._slices = [(no_codes, none, none, no_codes, no_codes, none)]
        self._first_rows: WeakKeyDictionary[tracks.Slices, int] = WeakKeyDictionary()
        self._rows = 0
        self._flows: list[NewFlows] = []

    def add(self, some: Iterable[tracks.Track]) -> None:
        for track in filter(len, some):
            if isinstance(track, tracks.Slices):
                self._add_slices(track)
            elif isinstance(track, tracks.Flows):
                self._flows.append(NewFlows(track.category, self._ends(track.source), self._ends(track.target)))
            else:
                samples = NewSamples(track.time, np.column_stack(list(track.series.values())).astype(np.float64))
                self._book.process(self._pid(track.process)).counters[track.name] = (list(track.series), samples)

    def write(self) -> None:
        lane, start, end, name, category, args = map(np.concatenate, zip(*self._slices, strict=True))
        self._slices.clear()
        slices = NewSlices(lane, start, end, name, category, args=args)
        self._out.put_document(TRAITS_KEY, Traits(pages_as_listed=False))
        write_timeline(self._out, self._book.tree(), self._names, slices, self._flows)

    def _add_slices(self, slices: tracks.Slices) -> None:
        pid, threads = self._pid(slices.process), slices.threads()
        for tid, title in threads.items():
            thread = self._book.thread(pid, str(tid))
            thread.name, thread.order = title, tid
        keys = np.array([self._book.slice_lane(pid, str(tid)) for tid in threads], np.int32)
        self._note_models(pid, slices)
        name, category = (self._codes(text) for text in (slices.name, Text.repeated(slices.category, len(slices))))
        lane = keys[np.searchsorted(list(threads), slices.thread)]
        self._slices.append((lane, slices.start, slices.end, name, category, self._stored_args(slices)))
        self._first_rows[slices] = self._rows
        self._rows += len(slices)

    def _note_models(self, pid: str, slices: tracks.Slices) -> None:
        model = slices.args.get("Model Id")
        if isinstance(model, np.ndarray) and (known := model != codes.NONE).any():
            threads, first = np.unique(slices.thread[known], return_index=True)
            for tid, model_id in zip(threads.tolist(), model[known][first].tolist(), strict=True):
                self._book.thread(pid, str(tid)).model_id = model_id

    def _stored_args(self, slices: tracks.Slices) -> Ints:
        if not slices.args:
            return np.full(len(slices), -1)
        return self._args.add_table(arrow_table(slices.args), quoted=list(slices.args))

    def _codes(self, text: Text) -> Codes:
        text, first = text.compact(), len(self._names)
        self._names += text.values
        return text.codes + np.int32(first)

    def _ends(self, points: tracks.Points) -> NewEnds:
        return NewEnds(slice=points.rows + self._first_rows[points.slices])

    def _pid(self, process: tracks.Process) -> str:
        known = self._book.process(str(process.pid))
        known.name, known.label, known.order = process.name, process.label, process.sort_index
        return str(process.pid)

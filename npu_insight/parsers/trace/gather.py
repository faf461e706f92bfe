"""Joins what the pieces hold, under one numbering of lanes, names and args. Their slices stay on disk."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from npu_insight.arrays.types import Codes, Ints
from npu_insight.parsers.lanes import LaneBook
from npu_insight.parsers.trace.collect import Collected, numbering
from npu_insight.parsers.trace.counters import Counter, join_counter
from npu_insight.parsers.trace.events import DAMAGED, Scalar
from npu_insight.parsers.trace.rows import NO_ID, POINT, Phase, Records
from npu_insight.storage.timeline.args import BLOCK_SHIFT, ArgsWriter
from npu_insight.storage.timeline.drafts import NewSamples
from npu_insight.storage.writer import StoreWriter

_NO_MODEL = 0xFFFFFFFF


class Spill(NamedTuple):
    """Stretches of a piece's file of `SLICE`s, each of one lane. The shapes are in a file beside it."""

    path: Path
    args_base: int
    lane: Codes
    first: Ints
    slices: Ints

    @property
    def shapes_path(self) -> Path:
        return self.path.with_suffix(".shapes")


class _Metadata(msgspec.Struct):
    name: Scalar = None
    labels: Scalar = None
    sort_index: int | float | None = None


_METADATA = msgspec.json.Decoder(_Metadata, strict=False)


class Gathered:
    """Takes pieces in order. Their args go straight to the store."""

    def __init__(self, out: StoreWriter, book: LaneBook) -> None:
        self.book = book
        self.events = 0
        self.spills: list[Spill] = []
        self.span: tuple[int, int] | None = None
        """From the first start of a slice to the last end."""
        self.texts: defaultdict[str, int] = numbering("")
        self._health = out.health
        self._args = ArgsWriter(out)
        self._marks, self._points = [np.empty(0, POINT)], [np.empty(0, POINT)]
        self._counters: defaultdict[tuple[str, str], list[Counter]] = defaultdict(list)
        self._modelled: set[int] = set()

    def add(self, spill: Path, piece: Collected) -> None:
        self.events += piece.events
        base = self._args.blocks << BLOCK_SHIFT
        for block in piece.blocks:
            self._args.add_block(block)
        for metadata in piece.metadata:
            self._describe(*metadata)
        for pid, name, counter in piece.counters:
            self._counters[pid, name].append(counter)
        if piece.span:
            self.span = (
                min((self.span or piece.span)[0], piece.span[0]),
                max((self.span or piece.span)[1], piece.span[1]),
            )
        keys, codes = self._lane_keys(piece), np.array([self.texts[text] for text in piece.texts], np.int32)
        points = piece.points.copy()
        points["lane"], points["args"] = keys[points["lane"]], points["args"] + base
        points["name"], points["category"] = codes[points["name"]], codes[points["category"]]
        self._marks.append(points.compress(points["phase"] <= Phase.END))
        self._points.append(points.compress(points["phase"] > Phase.END))
        if (filled := piece.lane_slices > 0).any():
            first = piece.lane_slices.cumsum() - piece.lane_slices
            self.spills.append(Spill(spill, base, keys[filled], first[filled], piece.lane_slices[filled]))
            self.spills[-1].shapes_path.write_bytes(codes[piece.shapes].tobytes())

    def _lane_keys(self, piece: Collected) -> Codes:
        """The book's key for each of the piece's lanes; -1 for one that is not needed."""
        keys = np.full(len(piece.lanes), -1, np.int32)
        phase = piece.points["phase"]
        # An end that finds its begin by id may name a thread that does not exist.
        placed = (phase > Phase.END) | (phase == Phase.END) & (
            (piece.points["id"] == NO_ID) | (not self.book.simulation)
        )
        for number in np.flatnonzero(np.bincount(piece.points["lane"][placed])).tolist():
            keys[number] = self.book.thread(*piece.lanes[number][:2]).key
        for number in np.flatnonzero(piece.lane_slices).tolist():
            keys[number] = self.book.slice_lane(*piece.lanes[number])
        for number, model in piece.models.items():
            thread = self.book.thread(*piece.lanes[number][:2])
            if thread.key not in self._modelled:
                self._modelled.add(thread.key)
                thread.model_id = None if model == _NO_MODEL else model
        return keys

    def _describe(self, kind: str, pid: str, tid: str, args: bytes) -> None:
        try:
            said = _METADATA.decode(args or b"{}")
            order = None if said.sort_index is None else int(said.sort_index)
        except (ValueError, OverflowError, RecursionError):
            self._health.count(DAMAGED, 1, f"the first is the {kind[:40]!r} of process {pid[:40]!r}")
            return
        if kind == "process_name" and said.name is not None:
            self.book.process(pid).name = str(said.name)
        elif kind == "process_labels" and said.labels is not None:
            self.book.process(pid).label = str(said.labels)
        elif kind == "process_sort_index":
            self.book.process(pid).order = order
        elif kind == "thread_name" and said.name is not None:
            self.book.thread(pid, tid).name = str(said.name)
        elif kind == "thread_sort_index":
            self.book.thread(pid, tid).order = order

    def take_points(self) -> tuple[Records, Records]:
        """The begins and ends, and the points of flows: in input order, with lanes as the book's keys."""
        joined = np.concatenate(self._marks, dtype=POINT), np.concatenate(self._points, dtype=POINT)
        self._marks, self._points = [], []
        return joined

    def enter_counters(self) -> None:
        """Put the counters in the book."""
        for pid, name in list(self._counters):
            series, samples = join_counter(self._counters.pop((pid, name)), self._health)
            # Exporters write time 0 for a sample that has no time, which would stretch the axis back to 1970.
            if self.span and self.span[0] > 0 and not (timed := samples.time != 0).all():
                self._health.count("counter samples at time 0 skipped", int((~timed).sum()), warn=False)
                samples = NewSamples(*(np.asarray(column)[timed] for column in samples))
            if len(samples.time):
                self.book.process(pid).counters[name] = series, samples

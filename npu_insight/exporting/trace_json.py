"""A capture's tracks as the vendor's timeline: an array of Trace Events."""

from collections.abc import Iterable
from typing import IO, Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.arrays.arrow import to_texts
from npu_insight.arrays.types import Ints
from npu_insight.exporting.lines import Cells, plain, thousandths, write_lines
from npu_insight.parsers.raw.columns import arrow_column
from npu_insight.parsers.raw.tracks import Column, Counter, Flows, Points, Process, Slices, Track


class TraceWriter:
    """Takes tracks, and then must be finished."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._threads: dict[Process, dict[int, str]] = {}
        self._flows = 0
        file.write(b"[")

    def add(self, tracks: Iterable[Track]) -> None:
        for track in filter(len, tracks):
            if isinstance(track, Slices):
                self._add_slices(track)
            elif isinstance(track, Flows):
                self._add_flows(track)
            else:
                self._add_counter(track)

    def finish(self) -> None:
        """Name the lanes. Every event before has a comma after it, and a lane to be named."""
        events = [event for process, threads in self._threads.items() for event in _metadata(process, threads)]
        self._file.write(b",\n".join(map(orjson.dumps, events)) + b"]\n")

    def _add_slices(self, slices: Slices) -> None:
        self._threads.setdefault(slices.process, {}).update(slices.threads())
        category = f',"cat":{_quoted(slices.category)}' if slices.category else ""
        place: list[str | Cells] = [f',"pid":{slices.process.pid},"tid":', _values(slices.thread)]
        span: list[str | Cells] = [',"ts":"', _micros(slices.start), '","dur":', _micros(slices.end - slices.start)]
        self._write('{"name":', _values(slices.name), *place, *span, f',"ph":"X"{category}', *_args(slices.args))

    def _add_flows(self, flows: Flows) -> None:
        ids = _values(np.arange(len(flows)) + self._flows)
        self._flows += len(flows)
        for points, phase in (flows.source, '"s"'), (flows.target, '"f","bp":"e"'):
            name: list[str | Cells] = [
                f'{{"name":"{flows.category}',
                ids,
                f'","cat":"{flows.category}","ph":{phase},"id":"',
                ids,
            ]
            self._write(*name, *_place(points))

    def _add_counter(self, counter: Counter) -> None:
        self._threads.setdefault(counter.process, {})
        head = f'{{"name":{_quoted(counter.name)},"pid":{counter.process.pid},"tid":0,"ph":"C","ts":"'
        self._write(head, _micros(counter.time), '"', *_args({**counter.series}))

    def _write(self, *pieces: str | Cells) -> None:
        write_lines(self._file, [*pieces, "},\n"])


def _metadata(process: Process, threads: dict[int, str]) -> list[dict[str, Any]]:
    facts: list[tuple[str, int, dict[str, Any]]] = [
        ("process_name", 0, {"name": process.name}),
        ("process_labels", 0, {"labels": process.label}),
        ("process_sort_index", 0, {"sort_index": process.sort_index}),
    ]
    for tid, name in threads.items():
        facts += [("thread_name", tid, {"name": name}), ("thread_sort_index", tid, {"sort_index": tid})]
    return [{"name": name, "pid": process.pid, "tid": tid, "ph": "M", "args": args} for name, tid, args in facts]


def _place(points: Points) -> list[str | Cells]:
    slices, rows = points.slices, points.rows
    thread, time = _values(slices.thread[rows]), _micros(slices.start[rows])
    return [f'","pid":{slices.process.pid},"tid":', thread, ',"ts":"', time, '"']


def _args(args: dict[str, Column]) -> list[str | Cells]:
    pieces: list[str | Cells] = [',"args":{']
    for place, (name, column) in enumerate(args.items()):
        pieces += [f"{',' if place else ''}{_quoted(name)}:", _values(column)]
    return [*pieces, "}"]


def _values(column: Column) -> Cells:
    return Cells(arrow_column(column), _json, "null")


def _micros(ns: Ints) -> Cells:
    return Cells(arrow_column(ns), thousandths)


def _json(values: pa.Array) -> pa.Array:
    if pa.types.is_string(values.type):
        return to_texts([_quoted(text) for text in values.to_pylist()])
    return plain(pc.if_else(pc.is_finite(values), values, None) if pa.types.is_floating(values.type) else values)


def _quoted(text: str) -> str:
    return orjson.dumps(text).decode()

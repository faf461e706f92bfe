"""Writes traces, imports them, and reads the store back as plain values."""

import asyncio
import contextlib
import json
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from npu_insight.importing.build import build
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.trace import events, finish, pieces
from npu_insight.storage.cache import Cache
from npu_insight.storage.memo import Memo
from npu_insight.storage.store import Store
from npu_insight.storage.table import Part
from npu_insight.storage.tables.timeline import COUNTERS, FLOW_CATEGORIES, FLOWS, LANES, NAMES, RUNS, SLICES
from npu_insight.storage.timeline.args import read_args


def event(ph="X", name="op", ts=1, pid=1, tid=2, **members):
    return {"ph": ph, "name": name, "pid": pid, "tid": tid, "ts": ts, **members}


def meta(kind, pid=1, tid=2, **args):
    return {"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": args}


@contextlib.contextmanager
def small_pieces(piece, batch):
    """Makes a few events cross as many boundaries as a large trace does."""
    with (
        mock.patch.object(pieces, "PIECE_BYTES", piece),
        mock.patch.multiple(events, BATCH_BYTES=batch, _TAIL_BYTES=0),
        mock.patch.object(finish, "BATCH_SLICES", 3),
    ):
        yield


def load(*traces, names=(), context=Context, **options):
    """Import traces, each given as bytes or as a JSON value, as the files of one job."""
    with tempfile.TemporaryDirectory() as folder:
        names = names or [f"trace{number}.json" for number in range(len(traces))]
        files = tuple(Path(folder, name) for name in names)
        for path, trace in zip(files, traces, strict=True):
            path.write_bytes(trace if isinstance(trace, bytes) else json.dumps(trace).encode())
        cache = Cache(Path(folder, "cache"))
        key = build(Job("npu_insight.parsers.trace:parse", (Part.TIMELINE,), files, options), cache, context)
        return read_back(cache.path(key))


def read_back(path):
    return asyncio.run(_read(path))


async def _read(path):
    store = await Store.open(path, Memo())
    try:
        lanes, slices, runs, flows, categories, counters, names = [
            [SimpleNamespace(**row) for row in (await store.table(table)).to_pylist()]
            for table in (LANES, SLICES, RUNS, FLOWS, FLOW_CATEGORIES, COUNTERS, NAMES)
        ]
        for row, args in zip(slices, await read_args(store, [row.args for row in slices]), strict=True):
            row.name, row.category, row.color = (names[code].text for code in (row.name, row.category, row.color))
            row.args, row.aside = args
            row.pid, row.tid = lanes[row.lane].process_id, lanes[row.lane].thread_id
    finally:
        await store.close()
    health = {name: remark.count for name, remark in store.health.remarks.items()}
    tables = {"lanes": lanes, "slices": slices, "runs": runs, "flows": flows, "counters": counters}
    return SimpleNamespace(**tables, categories=categories, health=health, span=store.span)


def pick(rows, *columns):
    """The values of one column, or tuples of several."""
    values = [tuple(getattr(row, column) for column in columns) for row in rows]
    return values if len(columns) > 1 else [value for (value,) in values]

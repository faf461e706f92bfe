"""Importing one device of a raw capture, together with its host."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa

from npu_insight.arrays.arrow import to_numpy
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.raw.capture import Capture
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.kernels import kernel_table
from npu_insight.parsers.raw.memory import memory_tables, static_memory
from npu_insight.parsers.raw.timeline import TrackWriter
from npu_insight.process import give_back_memory
from npu_insight.storage.table import Table
from npu_insight.storage.tables.kernels import KERNELS
from npu_insight.storage.tables.memory import STATIC_MEMORY
from npu_insight.storage.writer import StoreWriter


def parse(job: Job, out: StoreWriter, context: Context) -> None:
    """The job's first file is an `info.json` of the capture; its option `device` is None for a host alone."""
    timeline = TrackWriter(out)
    _decode(job.files[0].parent.parent, job.options["device"], out, timeline, context)
    give_back_memory()
    context.progress(0.7)
    timeline.write()


def _decode(path: Path, device: int | None, out: StoreWriter, timeline: TrackWriter, context: Context) -> None:
    capture = Capture(path, out.health)
    folder = next((each for each in capture.devices if each.device == device), None)
    if folder is None:
        timeline.add(capture.host_tracks())
    else:
        _decode_tasks(capture, folder, out, timeline, context)
        _decode_memory(capture, folder, out)
    _append(out, STATIC_MEMORY, static_memory(capture.host))
    capture.note_unread([folder] if folder else [])


def _decode_tasks(capture: Capture, folder: Folder, out: StoreWriter, timeline: TrackWriter, context: Context) -> None:
    """Array operations release the interpreter's lock, so a second thread decodes while this one writes."""
    with ThreadPoolExecutor(1) as helper:
        decoding = helper.submit(capture.device, folder)
        timeline.add(capture.host_tracks())
    context.progress(0.3)
    _append(out, KERNELS, kernel_table(capture.host, decoding.result()))
    context.progress(0.5)
    timeline.add(capture.device_tracks(decoding.result()))


def _decode_memory(capture: Capture, folder: Folder, out: StoreWriter) -> None:
    for table, rows in memory_tables(capture.host, folder).items():
        _append(out, table, rows)
        if "time" in rows.column_names and len(rows):
            times = to_numpy(rows["time"].chunk(0))
            out.cover(times.min(), times.max())


def _append(out: StoreWriter, table: Table, rows: pa.Table) -> None:
    """A table without rows was never collected."""
    if len(rows):
        out.append(table, rows)
        out.complete(table)

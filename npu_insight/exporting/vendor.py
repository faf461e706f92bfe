"""Exporting a raw capture under the file names and columns of the vendor's exporter."""

import datetime
import itertools
from pathlib import Path

from npu_insight.exporting import summaries
from npu_insight.exporting.files import folders_for, staged
from npu_insight.exporting.memory_sheets import memory_sheets, static_op_mem
from npu_insight.exporting.sheets import Sheet, row_count, write_header, write_rows
from npu_insight.exporting.trace_json import TraceWriter
from npu_insight.parsers.discovery import absolute
from npu_insight.parsers.raw.capture import Capture
from npu_insight.parsers.raw.device import Device
from npu_insight.parsers.raw.find import find_captures
from npu_insight.parsers.raw.kernels import kernel_table
from npu_insight.storage.health import Health


def export_captures(path: Path, out: Path, health: Health) -> list[Path]:
    """Export each raw capture at or under `path`, even one that was exported before."""
    captures = find_captures(absolute(path))
    folders = folders_for([capture.name for capture in captures], out)
    return [file for each in zip(captures, folders, strict=True) for file in export_capture(*each, health)]


def export_capture(path: Path, out: Path, health: Health) -> list[Path]:
    """Write the files of all the capture's devices into `out`, and give their paths. No file is without rows."""
    capture, stamp = Capture(path, health), _free_stamp(out)
    written: list[Path] = []
    with staged(out, written) as folder, (folder / f"msprof_{stamp}.json").open("wb") as file:
        sheets, trace = _Sheets(folder, stamp), TraceWriter(file)
        trace.add(capture.host_tracks())
        sheets.add("api_statistic", summaries.api_statistic(capture))
        sheets.add("static_op_mem", static_op_mem(capture.host))
        for each in capture.devices:
            _export_device(capture, capture.device(each), sheets, trace)
        trace.finish()
    capture.note_unread(capture.devices)
    return written


class _Sheets:
    """The CSV files. Each device adds its rows to those of the device before."""

    def __init__(self, folder: Path, stamp: str) -> None:
        self._folder, self._stamp = folder, stamp
        self._titles: dict[str, list[list[str]]] = {}

    def add(self, kind: str, sheet: Sheet) -> None:
        """A device with columns that the file lacks starts a further slice of it."""
        if not row_count(sheet):
            return
        slices = self._titles.setdefault(kind, [])
        is_new = not (slices and sheet.keys() <= set(slices[-1]))
        if is_new:
            slices.append(list(sheet))
        if is_new and len(slices) == 2:
            self._path(kind, "").rename(self._path(kind, "_slice_0"))
        with self._path(kind, f"_slice_{len(slices) - 1}" if len(slices) > 1 else "").open("ab") as file:
            if is_new:
                write_header(file, slices[-1])
            write_rows(file, slices[-1], sheet)

    def _path(self, kind: str, part: str) -> Path:
        return self._folder / f"{kind}{part}_{self._stamp}.csv"


def _export_device(capture: Capture, device: Device, sheets: _Sheets, trace: TraceWriter) -> None:
    sheets.add("op_summary", summaries.op_summary(device, kernel_table(capture.host, device)))
    sheets.add("op_statistic", summaries.op_statistic(device))
    sheets.add("communication_statistic", summaries.communication_statistic(device))
    sheets.add("task_time", summaries.task_time(device))
    for kind, sheet in memory_sheets(capture.host, device.folder).items():
        sheets.add(kind, sheet)
    trace.add(capture.device_tracks(device))


def _free_stamp(out: Path) -> str:
    """The time of the export, which ends each file's name; a later one if an earlier export has it."""
    now = datetime.datetime.now()
    stamps = (f"{now + datetime.timedelta(seconds=later):%Y%m%d%H%M%S}" for later in itertools.count())
    return next(stamp for stamp in stamps if not any(out.glob(f"*_{stamp}.*")))

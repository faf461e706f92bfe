"""Finds profiles that were exported as text: a trace in JSON, with tables in CSV beside it."""

import contextlib
import csv
import gzip
import itertools
import re
import zlib
from pathlib import Path

from npu_insight.errors import InputError
from npu_insight.parsers.base import OUTPUT_FOLDERS, FoundProfile, Job, Kind, Listing, natural, rank_beside
from npu_insight.storage.table import Part

Files = tuple[Path, ...]

_SUFFIX = r"(?:_slice_\d+)?(?:_\d+)*"
_TRACE = re.compile(r"(trace_view|trace|.+\.pt\.trace)(?:_\d+)*\.json(?:\.gz)?", re.I)
_TRACE_SLICE = re.compile(r"(msprof(?=_)|(?:trace_view|trace)(?=_slice))(?:_slice)?(?:_\d+)*\.json(?:\.gz)?", re.I)
_KERNELS = re.compile(rf"(kernel_details|op_summary){_SUFFIX}\.csv", re.I)
_MEMORY = re.compile(rf"(operator_memory|memory_record|npu_module_mem|static_op_mem){_SUFFIX}\.csv", re.I)
_STAMP = re.compile(r"_(\d{14,})\.")
_SLICE = re.compile(r"_slice_(\d+)")
_HEAD_BYTES = 4096
_LINE_BYTES = 1 << 16
_SAMPLE_ROWS = 100
_DEVICE_TITLES = ("device_id", "device", "device type")
_HANDLE = "mindstudio_insight_data.db"


def find(listing: Listing) -> list[FoundProfile]:
    """The tables go with the exporter's trace, or with the only one. Each other trace is a profile of its own."""
    traces = _traces(listing)
    exported = [each for each in traces if each[0].name.lower().startswith(("trace_view.", "msprof_"))]
    first = next(iter(traces if len(traces) == 1 else exported), ())
    kernels, memory = _latest(listing, _KERNELS), _latest(listing, _MEMORY)
    others = (each for trace in traces if trace != first for each in _profiles(listing.folder, trace, named=True))
    return [*_profiles(listing.folder, first, kernels, memory, named=listing.named), *others]


def _traces(listing: Listing) -> list[Files]:
    """The files of each trace. Of one that is there both packed and unpacked, the unpacked is read."""
    if listing.named and listing.files[0].lower().endswith((".json", ".json.gz")):
        return [(listing.folder / listing.files[0],)]
    names = dict.fromkeys(filter(_TRACE.fullmatch, listing.files))
    whole = [(listing.folder / name,) for name in names if not (name.endswith(".gz") and name[:-3] in names)]
    return list(filter(None, [*whole, _latest(listing, _TRACE_SLICE)]))


def _profiles(
    folder: Path, traces: Files, kernels: Files = (), memory: Files = (), *, named: bool
) -> list[FoundProfile]:
    """With `named`, the first file stands for the profile, and not the folder."""
    if not (files := traces + kernels + memory):
        return []
    simulation = bool(traces) and _is_simulation(traces[0])
    path = files[0] if named else folder
    handle = folder / (f"{path.name.removesuffix('.gz').rpartition('.')[0]}_{_HANDLE}" if named else _HANDLE)
    rank = rank_beside(folder) or str(files[0])
    groups = folder.parent / "profiler_metadata.json"
    traces += (groups,) if traces and groups.is_file() and groups not in traces else ()
    devices = _devices(folder.parent) if not named and folder.name in OUTPUT_FOLDERS else []
    from_msprof = bool(kernels) and kernels[0].name.lower().startswith("op_summary")
    if from_msprof and not devices:
        devices = _several_devices(kernels)
    memory_tables = len(
        {match[1].lower() for each in memory if (match := _MEMORY.match(each.name)) and _has_rows(each)}
    )

    def profile(rank_id: str, device_id: str, only_device: int | None) -> FoundProfile:
        others = [int(each) for each in devices if only_device not in (None, int(each))]
        trace_options = {"simulation": simulation, "other_devices": others}
        jobs = (
            Job("npu_insight.parsers.csv_tables:parse_kernels", (Part.KERNELS,), kernels, {"device": only_device}),
            Job("npu_insight.parsers.csv_tables:parse_memory", (Part.MEMORY,), memory, {"device": only_device}),
            Job("npu_insight.parsers.trace:parse", (Part.TIMELINE,), traces, trace_options, spread=True),
        )
        kind = Kind.SIMULATION if simulation else Kind.TRACE
        found = FoundProfile(kind, path, handle, rank_id, tuple(job for job in jobs if job.files), device_id=device_id)
        found.memory_tables = memory_tables
        if from_msprof:
            found.kernels_id = f"[MSPROF]{rank_id}__{device_id}"
        return found

    if len(devices) > 1:
        return [profile(device, device, int(device)) for device in devices]
    named_devices = itertools.chain(map(_first_device, memory + kernels), devices)
    return [profile(rank, next(filter(None, named_devices), rank), None)]


def _latest(listing: Listing, pattern: re.Pattern[str]) -> Files:
    """The files of each kind in slice order. Exporting again leaves older files behind: the newest of each is read."""
    newest: dict[tuple[str, str], str] = {}
    for name in sorted(listing.files, key=lambda name: (_STAMP.findall(name), not name.endswith(".gz"))):
        if match := pattern.fullmatch(name):
            newest[match[1].lower(), _STAMP.sub(".", name).lower().removesuffix(".gz")] = name
    names = sorted(newest.items(), key=lambda item: natural(item[0][1]))
    # An export is either whole or in slices: where both are left, the later one counts.
    sliced = {kind: bool(_SLICE.search(name)) for (kind, _), name in sorted(names, key=lambda i: _STAMP.findall(i[1]))}
    return tuple(listing.folder / name for (kind, _), name in names if sliced[kind] == bool(_SLICE.search(name)))


def _is_simulation(trace: Path) -> bool:
    try:
        with gzip.open(trace) if trace.suffix.lower() == ".gz" else trace.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {trace}: {error}") from error
    return re.search(rb'"profilingType"\s*:\s*"op"', head.partition(b"[")[0]) is not None


def _devices(capture: Path) -> list[str]:
    names = (path.name.removeprefix("device_") for path in capture.glob("device_*"))
    return sorted(filter(str.isdecimal, names), key=int)


def _has_rows(table: Path) -> bool:
    with contextlib.suppress(OSError), table.open("rb") as file:
        return len(file.read(_HEAD_BYTES).strip().splitlines()) > 1
    return False


def _first_device(table: Path) -> str:
    return min(_row_devices(table, 1), default="")


def _several_devices(tables: Files) -> list[str]:
    """The devices of an export that was moved out of its capture, if it has several. Only then is all of it read."""
    ends = {device for table in tables for device in _row_devices(table, _SAMPLE_ROWS) | _row_devices(table, last=True)}
    return sorted(ends.union(*map(_row_devices, tables)), key=int) if len(ends) > 1 else []


def _row_devices(table: Path, rows: int | None = None, *, last: bool = False) -> set[str]:
    """The devices of a table's first rows, or its last. A table that cannot be read gets its error from the parser."""
    try:
        with table.open("rb") as file:
            titles = next(csv.reader([file.readline(_LINE_BYTES).decode("utf-8-sig", "replace")]), [])
            places = [place for place, title in enumerate(titles) if title.lower() in _DEVICE_TITLES]
            if last and (start := table.stat().st_size - _LINE_BYTES) > file.tell():
                file.seek(start)
                file.readline(_LINE_BYTES)
            lines = (line.decode(errors="replace") for line in iter(lambda: file.readline(_LINE_BYTES), b""))
            whole = (row for row in csv.reader(lines) if len(row) == len(titles))
            cells = {row[place] for row in itertools.islice(whole, rows) for place in places} if places else ()
    except (OSError, csv.Error):
        return set()
    numbers = (cell.strip().rpartition(":")[2] for cell in cells)
    return {number for number in numbers if re.fullmatch(r"\d{1,9}", number)}

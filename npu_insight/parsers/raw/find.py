"""Finds raw captures: a card for each device."""

import os
from pathlib import Path

from npu_insight.errors import InputError
from npu_insight.parsers.base import FoundProfile, Job, Kind, Listing, natural
from npu_insight.parsers.raw.folder import DEVICE_NAME, Folder, result_folders
from npu_insight.storage.table import Part

PARSER = "npu_insight.parsers.raw.parser:parse"
METADATA = ("info.json", "sample.json", "start_info", "end_info", "host_start.log", "dev_start.log")


def find(listing: Listing) -> list[FoundProfile]:
    """A capture is known by its result folders, whatever its own name. Of one that is opened, that device is shown."""
    folder = listing.folder
    if any(name == "host" or DEVICE_NAME.fullmatch(name) for name in listing.folders):
        return _profiles(folder)
    if "data" in listing.folders and "sample.json" in listing.files:
        return [each for each in _profiles(folder.parent) if folder.name in ("host", f"device_{each.device_id}")]
    return []


def find_captures(path: Path) -> list[Path]:
    """The captures at or under a folder, whatever else is beside them."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    captures: list[Path] = []
    for folder, folders, files in os.walk(path):
        folders.sort(key=natural)
        if profiles := find(Listing(Path(folder), files, folders)):
            captures.append(profiles[0].path)
            folders.clear()
    if not captures:
        raise InputError(f"no raw capture in {path}: looked for PROF_* folders with host/data or device_N/data")
    return captures


def _profiles(capture: Path) -> list[FoundProfile]:
    host, devices = result_folders(capture)
    if not any(folder.streams for folder in (host, *devices) if folder):
        return []
    shared = _files(host or devices[0])
    return [_profile(capture, each.device, (*shared, *_files(each))) for each in devices] or [
        _profile(capture, None, shared)
    ]


def _profile(capture: Path, device: int | None, files: tuple[Path, ...]) -> FoundProfile:
    job = Job(PARSER, (Part.TIMELINE, Part.KERNELS, Part.MEMORY), tuple(dict.fromkeys(files)), {"device": device})
    folder, number = ("host", "") if device is None else (f"device_{device}", str(device))
    handle = capture / folder / "mindstudio_insight_data.db"
    return FoundProfile(Kind.TRACE, capture, handle, number or "host", (job,), device_id=number, directory=capture.name)


def _files(folder: Folder) -> tuple[Path, ...]:
    metadata = (path for path in map(folder.file, METADATA) if path.is_file())
    return *metadata, *(path for slices in folder.streams.values() for path in slices.values())

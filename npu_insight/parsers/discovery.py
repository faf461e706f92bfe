"""Finds the profiles in a file or folder."""

import collections
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from npu_insight.errors import InputError
from npu_insight.parsers import text_export
from npu_insight.parsers.base import OUTPUT_FOLDERS, FoundProfile, Kind, Listing, natural, rank_beside
from npu_insight.parsers.operator_bin import find as operator_bin
from npu_insight.parsers.profiler_db import find as profiler_db
from npu_insight.parsers.raw import find as raw
from npu_insight.storage.health import Health
from npu_insight.storage.table import Part

MAX_DEPTH = 8
MAX_FOLDERS = 100_000


FORMATS: dict[str, Callable[[Listing], list[FoundProfile]]] = {
    "kernel profile": operator_bin.find,
    "database": profiler_db.find,
    "text export": text_export.find,
    "raw capture": raw.find,
}
"""Where one run is there in several formats, the fullest is read, and of equally full ones the first here."""

_LOOKED_FOR = (
    "visualize_data.bin, trace_view.json, trace.json, msprof_*.json, kernel_details.csv, op_summary_*.csv, the memory"
    " CSVs, ascend_*_profiler*.db, msprof_*.db and raw PROF_* captures"
)
_SAME_RUN = re.compile(r"PROF_.*|FRAMEWORK|host|device_\d+|core\d+\..*|dump|logs")


@dataclass
class Discovery:
    """The profiles under a path, and what could not be looked at."""

    profiles: list[FoundProfile] = field(default_factory=list)
    health: Health = field(default_factory=Health)


def absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def discover(path: Path) -> Discovery:
    """Every profile at or under `path`, in natural order. Raises `InputError` if there is none."""
    try:
        path.stat()
    except PermissionError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (OSError, ValueError):
        raise InputError(f"{path} does not exist") from None
    walk = _Walk(path)
    if path.is_dir():
        walk.visit(path, 0)
    elif path.is_file():
        walk.look([Listing(path.parent, [path.name], [], named=True)])
    else:
        raise InputError(f"{path} is neither a file nor a folder")
    if walk.found.profiles:
        name_apart(walk.found.profiles)
        return walk.found
    if walk.errors:
        raise InputError(walk.errors[0])
    seen = ", ".join(f"{count} {suffix}" for suffix, count in walk.suffixes.most_common(6)) or "no files"
    raise InputError(f"no profile in {path}: looked for {_LOOKED_FOR}, up to {MAX_DEPTH} folders deep; saw {seen}")


def name_apart(profiles: Iterable[FoundProfile]) -> None:
    """Give a suffix to each rank id that an earlier profile has."""
    taken: set[str] = set()
    repeats: collections.Counter[str] = collections.Counter()
    for profile in profiles:
        first, name = profile.rank_id, profile.name
        while profile.rank_id in taken:
            repeats[first] += 1
            profile.rank_id = f"{first}_{repeats[first] + 1}"
            profile.name = name and f"{name}_{repeats[first] + 1}"
        taken.add(profile.rank_id)


class _Walk:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.found = Discovery()
        self.errors: list[str] = []
        self.suffixes: collections.Counter[str] = collections.Counter()
        self._visited: set[str] = set()

    def visit(self, folder: Path, depth: int) -> None:
        if (real := os.path.realpath(folder)) in self._visited:
            return
        self._visited.add(real)
        if len(self._visited) > MAX_FOLDERS:
            raise InputError(f"{self.root} holds more than {MAX_FOLDERS:,} folders: open one that is further down")
        for listing in self._list([folder]):
            outputs = [folder / name for name in OUTPUT_FOLDERS if name in listing.folders]
            claimed = self.look([listing, *self._list(outputs)])
            for name in listing.folders if depth < MAX_DEPTH else ():
                same_run = claimed and _SAME_RUN.fullmatch(name) and (outputs or not name.startswith("PROF_"))
                if not same_run and name not in OUTPUT_FOLDERS and not name.startswith("."):
                    self.visit(folder / name, depth + 1)

    def look(self, listings: list[Listing]) -> bool:
        """Take the profiles of one run, from its fullest format."""
        self.suffixes.update(Path(name).suffix or "without suffix" for listing in listings for name in listing.files)
        offers: dict[str, list[FoundProfile]] = {}
        for name, find in FORMATS.items():
            try:
                if profiles := next(filter(None, map(find, reversed(listings))), None):
                    offers[name] = profiles
            except (InputError, OSError) as error:
                self._fail(str(error))
        if not offers:
            return False
        chosen = max(offers, key=lambda name: _fullness(name, offers[name]))
        for damage in filter(None, (each.damage for name in offers if name != chosen for each in offers[name])):
            offers[chosen][0].health.count("damaged inputs passed over", 1, f"{damage}; read the {chosen} instead")
        for profile in offers[chosen]:
            if len(offers) > 1:
                others = " or the ".join(name for name in offers if name != chosen)
                profile.health.count("formats present", len(offers), f"read the {chosen}, not the {others}", warn=False)
            if profile.kind is Kind.DATABASE:
                profile.cluster = (self.root if self.root.is_dir() else self.root.parent).name
            _note_unanalysed(profile, listings[0].folder, self.root)
        self.found.profiles += offers[chosen]
        return True

    def _list(self, folders: list[Path]) -> Iterator[Listing]:
        for folder in folders:
            try:
                with os.scandir(folder) as scan:
                    entries = sorted(scan, key=lambda entry: natural(entry.name))
                files = [entry.name for entry in entries if os.path.isfile(entry)]
                yield Listing(folder, files, [entry.name for entry in entries if os.path.isdir(entry)])
            except OSError as error:
                self._fail(f"cannot read {folder}: {error.strerror}")

    def _fail(self, message: str) -> None:
        self.errors.append(message)
        self.found.health.count("inputs skipped", 1, message)


def _fullness(name: str, profiles: list[FoundProfile]) -> tuple[int, ...]:
    """A kernel profile holds its trace too. A raw capture only may hold every part, so an export's timeline wins."""
    parts = {part.home for profile in profiles for job in profile.jobs for part in job.parts}
    readable = not all(profile.damage for profile in profiles)
    amounts = (0, 0) if name == "raw capture" else (len(parts), max(profile.memory_tables for profile in profiles))
    return readable, Part.OPERATOR in parts, Part.TIMELINE in parts, *amounts


def _note_unanalysed(profile: FoundProfile, folder: Path, root: Path) -> None:
    if folder != root and folder.name.startswith("PROF_") and folder.parent.name.endswith(("_ascend_pt", "_ascend_ms")):
        detail = f"{folder.parent} was never analysed, so the framework's own events are not shown"
        profile.health.count("framework profiles not analysed", 1, detail)
        if rank := rank_beside(folder):
            profile.rank_id = profile.name = rank

"""The folder of stores. Several processes, on several machines, may share it."""

import contextlib
import os
import shutil
import sqlite3
import time
import uuid
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import platformdirs

from npu_insight.errors import StorageError
from npu_insight.storage.manifest import MANIFEST_ID, Manifest, immutable_uri

DEFAULT_LIMIT_GB = 20.0
_LOCK_GRACE_SECONDS = 10


@dataclass(frozen=True)
class Entry:
    """A store in the cache."""

    path: Path
    size: int
    used: float

    def inputs(self) -> list[str]:
        """The files that it was built from; none if it is damaged."""
        try:
            with contextlib.closing(sqlite3.connect(immutable_uri(self.path), uri=True)) as database:
                (data,) = database.execute("SELECT data FROM blobs WHERE id = ?", (MANIFEST_ID,)).fetchone()
            return msgspec.msgpack.decode(data, type=Manifest).inputs
        except (sqlite3.Error, msgspec.DecodeError, TypeError):
            return []


@dataclass(frozen=True)
class Cache:
    """Stores by key. The least recently used go when the folder passes `limit` bytes."""

    root: Path
    limit: int = int(DEFAULT_LIMIT_GB * 1e9)

    @classmethod
    def default(cls) -> "Cache":
        root = os.environ.get("NPU_INSIGHT_CACHE") or platformdirs.user_cache_dir("npu-insight", appauthor=False)
        limit = os.environ.get("NPU_INSIGHT_CACHE_GB") or DEFAULT_LIMIT_GB
        try:
            return cls(Path(root).absolute(), int(float(limit) * 1e9))
        except (ValueError, OverflowError):
            raise StorageError(f"NPU_INSIGHT_CACHE_GB is {limit!r}, not a number") from None

    def path(self, key: str) -> Path:
        return self.root / "stores" / f"{key}.store"

    def touch(self, key: str) -> bool:
        """Mark a store as just used, and say whether it exists."""
        with contextlib.suppress(OSError):  # a shared cache may be read-only
            os.utime(self.path(key))
        return os.path.exists(self.path(key))

    @contextlib.contextmanager
    def workshop(self) -> Iterator[Path]:
        """A scratch folder on the cache's disk. Its lock tells `sweep` that its owner is alive."""
        from filelock import FileLock

        for name in ("stores", "building"):
            # Stores hold the user's source code and traces.
            (self.root / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = self.root / "building" / f"{uuid.uuid4().hex}.lock"
        try:
            with FileLock(lock):
                lock.with_suffix("").mkdir()
                try:
                    yield lock.with_suffix("")
                finally:
                    shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
        finally:
            lock.unlink(missing_ok=True)

    def sweep(self) -> None:
        """Remove the scratch folders of imports that were killed."""
        if not os.path.isdir(self.root / "building"):  # also if it is not ours to read: an import will say so
            return
        for lock in (self.root / "building").glob(f"{'[0-9a-f]' * 32}.lock"):
            from filelock import FileLock

            with contextlib.suppress(OSError):
                # A new lock file without its folder may be about to be locked by its owner.
                if lock.with_suffix("").exists() or time.time() - lock.stat().st_mtime > _LOCK_GRACE_SECONDS:
                    with FileLock(lock, blocking=False):
                        shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
                    lock.unlink(missing_ok=True)

    def entries(self) -> list[Entry]:
        """The stores, most recently used first."""
        found = []
        for path in (self.root / "stores").glob("*.store"):
            with contextlib.suppress(FileNotFoundError):
                status = path.stat()
                found.append(Entry(path, status.st_size, status.st_mtime))
        return sorted(found, key=lambda entry: -entry.used)

    def trim(self, keep: Collection[str]) -> None:
        """Remove the least recently used stores, but for those with these keys, until the rest fit the limit."""
        total = 0
        for entry in self.entries():
            total += entry.size
            if total > self.limit and entry.path.stem not in keep:
                _remove(entry)

    def clear(self) -> list[Entry]:
        """Remove every store, and say which went."""
        self.sweep()
        return [entry for entry in self.entries() if _remove(entry)]


def _remove(entry: Entry) -> bool:
    """A server that has the store open reads on: POSIX keeps the file for it, and Windows refuses to remove it."""
    try:
        entry.path.unlink()
    except OSError:
        return False
    return True

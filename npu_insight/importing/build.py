"""The import itself: a function from a job to a store, which runs on any executor."""

import contextlib
import functools
import hashlib
import os
import pkgutil
import sqlite3
from collections.abc import Callable
from pathlib import Path

import orjson

import npu_insight
from npu_insight.errors import InputError, StorageError
from npu_insight.parsers.base import Context, Job
from npu_insight.storage.cache import Cache
from npu_insight.storage.writer import StoreWriter


@functools.cache
def code_digest() -> str:
    """Differs between any two releases that might write different stores."""
    digest, root = hashlib.sha256(), Path(npu_insight.__file__).parent
    for package in ("arrays", "parsers", "storage"):
        for path in sorted((root / package).rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def store_key(job: Job) -> str:
    """A name for the job's store, which changes when an input, an option or our code does."""
    try:
        states = [(os.fsencode(os.path.realpath(path)).hex(), os.stat(path)) for path in job.files]
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
    files = [(name, state.st_size, str(state.st_mtime_ns), str(state.st_ctime_ns)) for name, state in states]
    facts = orjson.dumps([code_digest(), job.parser, job.options, files], option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(facts).hexdigest()[:32]


def build(job: Job, cache: Cache, make_context: Callable[[Path], Context] = Context) -> str:
    """Make sure that the cache holds the job's store, and give its key. The store appears whole or not at all."""
    key = store_key(job)
    if cache.touch(key):
        return key
    try:
        with cache.workshop() as folder:
            (folder / "scratch").mkdir()
            with contextlib.closing(StoreWriter(folder / "store", [str(path) for path in job.files])) as out:
                pkgutil.resolve_name(job.parser)(job, out, make_context(folder / "scratch"))
                out.finish()
            if store_key(job) != key:
                raise InputError(f"{job.files[0]} changed while it was being read: open it again")
            if not cache.touch(key):  # another process may have built it, and have it open
                (folder / "store").replace(cache.path(key))
    except (OSError, sqlite3.Error) as error:
        if isinstance(error, OSError) and error.filename and Path(error.filename) in job.files:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
        place = f"the cache {cache.root} (set by NPU_INSIGHT_CACHE)"
        raise StorageError(f"cannot import {job.files[0]} into {place}: {error}") from error
    except MemoryError as error:
        raise InputError(f"there is not enough memory to import {job.files[0]}") from error
    return key

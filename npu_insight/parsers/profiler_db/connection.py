"""Opening a user's database without changing it or anything beside it."""

import contextlib
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from npu_insight.errors import InputError
from npu_insight.storage.manifest import immutable_uri

_LOGS = ("-wal", "-journal")


def pending_logs(path: Path) -> list[Path]:
    """The files in which SQLite keeps changes that the database itself does not show yet."""
    logs = [Path(f"{path.resolve()}{suffix}") for suffix in _LOGS]
    return [log for log in logs if log.is_file() and log.stat().st_size]


@contextlib.contextmanager
def settled(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A file that holds the whole database: the file itself or, if it has a log, a copy with the log applied."""
    logs = pending_logs(path)
    if not logs:
        yield path
        return
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        copy = Path(shutil.copyfile(path, Path(folder, "copy")))
        for log in logs:
            shutil.copyfile(log, f"{copy}-{log.name.rpartition('-')[2]}")
        with naming(path), contextlib.closing(sqlite3.connect(copy)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")
        yield copy


def connect(path: Path) -> "contextlib.closing[sqlite3.Connection]":
    """Even a read-only connection creates files beside a database in WAL mode; an immutable one does not."""
    connection = sqlite3.connect(immutable_uri(path.resolve()), uri=True)
    connection.text_factory = lambda text: text.decode(errors="replace")
    return contextlib.closing(connection)


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn SQLite's failures into one that names the user's file."""
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"cannot read the database {path}: {error}") from error
    except UnicodeDecodeError as error:  # SQLite's message quotes the damaged text of the schema
        raise InputError(f"cannot read the database {path}: {error.object.decode(errors='replace')}") from error


def table_names(connection: sqlite3.Connection) -> dict[str, int]:
    """Each table's name in capitals, and the page where it starts. Views and virtual tables are never run."""
    rows = connection.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
    return {name.upper(): page for name, page in rows}

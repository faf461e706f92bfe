"""The user's own data: the project list and card aliases. It lives apart from the cache and is never rebuilt."""

import contextlib
import os
import sqlite3
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import aiosqlite
import msgspec
import platformdirs

from npu_insight.errors import RequestError, StorageError

FORMAT_VERSION = 1

_CREATE = (
    "CREATE TABLE inputs (id INTEGER PRIMARY KEY, project TEXT NOT NULL, path TEXT NOT NULL, profiles TEXT NOT NULL,"
    " UNIQUE (project, path))",
    "CREATE TABLE removed (project TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (project, path))",
    "CREATE TABLE aliases (handle TEXT PRIMARY KEY, alias TEXT NOT NULL)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_INPUTS = "SELECT project, path, profiles FROM inputs ORDER BY id"
_SAVE = (
    "INSERT INTO inputs VALUES (NULL, ?, ?, ?) ON CONFLICT (project, path) DO UPDATE SET profiles = excluded.profiles"
)
_RESTORE = "DELETE FROM removed WHERE project = ? AND path = ?"


class Listed(msgspec.Struct):
    """A profile as it was last seen, so that the list shows without a look at the user's disks."""

    kind: str
    path: str
    rank_id: str
    host: str = ""
    device_id: str = ""
    cluster: str = ""


class Project(msgspec.Struct):
    """The paths that were imported under one name, and the profiles in them that the user took off the list."""

    inputs: dict[str, list[Listed]] = {}
    removed: set[str] = set()


class ProjectList:
    """Each change is one SQLite transaction, so it survives a kill, and several servers can share the list."""

    def __init__(self, folder: Path | None = None) -> None:
        chosen = folder or os.environ.get("NPU_INSIGHT_DATA") or platformdirs.user_data_dir("npu-insight", False)
        self.path = Path(chosen) / "projects.db"

    async def all(self) -> dict[str, Project]:
        """The projects, oldest first."""
        projects: dict[str, Project] = {}
        async with self._transaction() as database:
            for name, path, profiles in await database.execute_fetchall(_INPUTS):
                projects.setdefault(name, Project()).inputs[path] = msgspec.json.decode(profiles, type=list[Listed])
            for name, path in await database.execute_fetchall("SELECT project, path FROM removed"):
                projects.get(name, Project()).removed.add(path)
        return projects

    async def save(self, name: str, inputs: dict[str, list[Listed]], restore: Sequence[str], *, replace: bool) -> None:
        """Add or update a project's inputs, and list the profiles in `restore` again."""
        rows = [(name, path, msgspec.json.encode(profiles).decode()) for path, profiles in inputs.items()]
        async with self._transaction() as database:
            if replace:
                await _delete(database, [name])
            await database.executemany(_SAVE, rows)
            await database.executemany(_RESTORE, [(name, path) for path in restore])

    async def rename(self, old: str, new: str) -> None:
        async with self._transaction() as database:
            names = {row[0] for row in await database.execute_fetchall("SELECT DISTINCT project FROM inputs")}
            if old not in names:
                raise RequestError(f"there is no project {old!r}")
            if new != old and new in names:
                raise RequestError(f"there is a project {new!r} already")
            for table in ("inputs", "removed"):
                await database.execute(f"UPDATE OR REPLACE {table} SET project = ? WHERE project = ?", (new, old))

    async def remove_paths(self, name: str, paths: Sequence[str]) -> None:
        """Take imported paths, or profiles within them, off a project."""
        async with self._transaction() as database:
            for path in paths:
                deleted = await database.execute("DELETE FROM inputs WHERE project = ? AND path = ?", (name, path))
                if not deleted.rowcount:
                    await database.execute("INSERT OR IGNORE INTO removed VALUES (?, ?)", (name, path))
            await database.execute("DELETE FROM removed WHERE project NOT IN (SELECT project FROM inputs)")

    async def delete(self, names: Sequence[str]) -> None:
        async with self._transaction() as database:
            await _delete(database, names)

    async def aliases(self) -> dict[str, str]:
        async with self._transaction() as database:
            return {row[0]: row[1] for row in await database.execute_fetchall("SELECT handle, alias FROM aliases")}

    async def set_alias(self, handle: str, alias: str) -> None:
        async with self._transaction() as database:
            await database.execute("INSERT OR REPLACE INTO aliases VALUES (?, ?)", (handle, alias))

    @contextlib.asynccontextmanager
    async def _transaction(self) -> AsyncIterator[aiosqlite.Connection]:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            async with aiosqlite.connect(self.path, timeout=30, isolation_level=None) as database:
                await database.execute("BEGIN IMMEDIATE")
                ((version,),) = await database.execute_fetchall("PRAGMA user_version")
                if version > FORMAT_VERSION:
                    raise StorageError(f"{self.path} was written by a later release of npu-insight: upgrade to use it")
                for statement in _CREATE if version == 0 else ():
                    await database.execute(statement)
                yield database
                await database.commit()
        except (OSError, sqlite3.Error) as error:
            raise StorageError(f"cannot use the project list {self.path} (set by NPU_INSIGHT_DATA): {error}") from error


async def _delete(database: aiosqlite.Connection, names: Sequence[str]) -> None:
    for table in ("inputs", "removed"):
        await database.executemany(f"DELETE FROM {table} WHERE project = ?", [(name,) for name in names])

"""A profiler's tables as arrays. A missing table is an empty one."""

import contextlib
import sqlite3
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_arrow
from npu_insight.arrays.types import Array, Ints, Mask
from npu_insight.errors import InputError
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.profiler_db.columns import Columns, Dictionary, select
from npu_insight.parsers.profiler_db.connection import connect, naming, settled, table_names
from npu_insight.parsers.profiler_db.pages import NULL, ROWID, NotPlain, Pages
from npu_insight.storage.health import Health

Batch = tuple[Columns, float]
"""Some rows of a table, and a guess at the share of it that they complete."""
Reduce = Callable[[Columns], Columns]

_ANNOTATIONS = ("ENUM_", "PYTORCH_CALLCHAINS", "TASK_PMU_INFO", "MEMCPY_INFO")
"""How the names start of the tables that only say more about the rows of others."""
_FETCH_ROWS = 1 << 14
_TIMES = ("Ns", "Time", "timestamp")
"""How the names of points in time end. Within `_LARGEST_TIME`, the difference of any two fits 64 bits."""
_LARGEST_TIME = 2**62
_LARGEST_REAL = 2.0**64


class MissingColumn(InputError):
    """A table is there, but cannot be understood."""

    def __init__(self, message: str, table: str = "") -> None:
        super().__init__(message)
        self.table = table


@dataclass
class Database:
    """One card's view of a database. Any thread may read it."""

    path: Path
    file: Path
    health: Health
    device: int | None
    alone: bool
    """Whether this is the database's only card."""
    counted: Collection[str] | None = None
    """The tables whose losses this job counts, where it also reads those of another job."""
    _declarations: dict[str, list[Any]] = field(default_factory=dict)

    @cached_property
    def _roots(self) -> dict[str, int]:
        with self._connect() as connection:
            return table_names(connection)

    @cached_property
    def strings(self) -> Dictionary:
        return self.dictionary("STRING_IDS", "value")

    def count(self, loss: str, count: int, table: str, more: str = "") -> None:
        if self.counted is None or table in self.counted:
            self.health.count(loss, count, f"table {table} of {self.path.name}{more}")

    def count_unread(self, error: MissingColumn) -> None:
        if self.counted is None or error.table in self.counted:
            self.health.count("tables not read", 1, str(error))

    def session(self) -> tuple[int, int] | None:
        """When collection began and ended. One that was cut short has no end."""
        times = self.read("SESSION_TIME_INFO", "startTimeNs", "endTimeNs")
        starts = times["startTimeNs"][times["startTimeNs"] > 0]
        return (int(starts.min()), int(times["endTimeNs"].max(initial=starts.max()))) if len(starts) else None

    def read_spans(self, table: str, required: str, optional: str = "", each: Reduce = dict) -> Columns:
        """As `read`, with `startNs` and `endNs`. An event that never ended takes no time."""
        self._is_usable(table, ["endNs"])  # the column must be there, though its values may be NULL
        columns = self.read(table, f"startNs {required}", f"endNs {optional}", each=each)
        start, end = columns["startNs"], columns["endNs"]
        backward = int(((end < start) & (end != NULL)).sum())
        self.count("events that end before they start", backward, table)
        np.maximum(start, end, out=end)
        return columns

    def has(self, table: str, column: str = "") -> bool:
        return table in self._roots and (not column or column.lower() in self._positions(table))

    def query(self, table: str, columns: str) -> list[Any]:
        """The rows of a small table."""
        if not self.has(table):
            return []
        with self._connect() as connection:
            return connection.execute(f"SELECT {columns} FROM {table}").fetchall()

    def dictionary(self, table: str, column: str = "name") -> Dictionary:
        if not self._is_usable(table, ["id", column]):
            return Dictionary({})
        return Dictionary(dict(self.query(table, f"CAST(id AS INT), ifnull(CAST({column} AS TEXT), '')")))

    def read(self, table: str, required: str, optional: str = "", reals: str = "", each: Reduce = dict) -> Columns:
        """The columns that `batches` gives, whole. `each` may first cut every batch down to what is needed."""
        return _gather((each(batch), done) for batch, done in self.batches(table, required, optional, reals))

    def batches(self, table: str, required: str, optional: str = "", reals: str = "") -> Iterator[Batch]:
        """Columns of numbers, in batches of which the first is empty. Each list of names is separated by spaces.

        They are integers, with `NULL`, but for those also named in `reals`, which have NaN. A row that lacks
        a required value is skipped and counted. An optional column that the table lacks is all NULL.
        """
        kinds = {name: name in reals.split() for name in f"{required} {optional}".split()}
        positions = self._positions(table) if self._is_usable(table, required.split()) else {}
        present = {name: real for name, real in kinds.items() if name.lower() in positions}
        yield {name: np.empty(0, np.float64 if real else np.int64) for name, real in kinds.items()}, 1
        for columns, done in self._batches(table, present) if present else ():
            columns |= {name: self._bounded(columns[name], table) for name, real in present.items() if real}
            for times in (columns[name] for name in present if name.endswith(_TIMES)):
                times[(times <= -_LARGEST_TIME) | (times >= _LARGEST_TIME)] = NULL
            whole = np.ones(_length(columns), bool)
            for name in kinds.keys() - present.keys():
                columns[name] = np.full(len(whole), np.nan if kinds[name] else NULL)
            for name in required.split():
                whole &= ~np.isnan(columns[name]) if kinds[name] else columns[name] != NULL
            skipped = len(whole) - int(whole.sum())
            self.count("unreadable rows skipped", skipped, table)
            yield select(columns, whole), done

    def _bounded(self, values: Array, table: str) -> Array:
        """No size, rate or count is past 64 bits, and sums of those that claim to be would overflow."""
        if not (past := np.abs(values) > _LARGEST_REAL).any():
            return values
        self.count("numbers out of range left blank", int(past.sum()), table)
        return np.where(past, np.nan, values)

    def read_device(self, table: str, required: str, optional: str = "", reals: str = "") -> Columns:
        """As `read`, keeping the rows of this card's device."""
        columns = self.read(table, required, f"{optional} deviceId", reals)
        return select(columns, self.is_mine(columns.pop("deviceId"), table))

    def device_ids(self, count: int) -> pa.Array:
        return pa.nulls(count, pa.int64()) if self.device is None else to_arrow(np.full(count, self.device))

    def is_mine(self, devices: Ints, table: str) -> Mask:
        """The only card of a database shows every row, whatever number the row gives its device."""
        mine = (devices == self.device) | (devices == NULL)
        if not self.alone:
            return np.asarray(mine)
        if self.device is not None:
            others = len(mine) - int(mine.sum())
            self.count("rows of an unlisted device", others, table, f"; shown with device {self.device}")
        return np.ones(len(devices), bool)

    @contextlib.contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with naming(self.path), connect(self.file) as connection:
            yield connection

    def _declared(self, table: str) -> list[Any]:
        if table not in self._declarations:
            with self._connect() as connection:
                self._declarations[table] = connection.execute(f"PRAGMA table_xinfo({table})").fetchall()
        return self._declarations[table]

    def _positions(self, table: str) -> dict[str, int]:
        declared = self._declared(table)
        keys = [(name, kind.upper()) for _, name, kind, _, _, key, _ in declared if key]
        return {name.lower(): ROWID if keys == [(name, "INTEGER")] else number for number, name, *_ in declared}

    def _is_usable(self, table: str, names: list[str]) -> bool:
        """Whether a table is there. If it lacks one of these columns, that is an error unless it is an annotation."""
        if not self.has(table):
            return False
        if missing := [name for name in names if not self.has(table, name)]:
            error = MissingColumn(f"table {table} of {self.path} has no column {missing[0]}", table)
            if not table.startswith(_ANNOTATIONS):
                raise error
            self.count_unread(error)
            self._roots.pop(table, None)
        return not missing

    def _batches(self, table: str, reals: dict[str, bool]) -> Iterator[Batch]:
        rows_read = 0
        try:
            for batch in self._batches_from_pages(table, reals):
                rows_read += _length(batch[0])
                yield batch
        except NotPlain:
            yield from self._batches_from_sqlite(table, reals, rows_read)

    def _batches_from_pages(self, table: str, reals: dict[str, bool]) -> Iterator[Batch]:
        declared, positions = self._declared(table), self._positions(table)
        if any(default is not None or hidden for *_, default, _, hidden in declared):
            raise NotPlain  # such a column has values that its rows do not hold
        with self.file.open("rb", buffering=0) as file:
            for rows, done in Pages(file).rows(self._roots[table], len(declared)):
                yield {name: rows.column(positions[name.lower()], real) for name, real in reals.items()}, done

    def _batches_from_sqlite(self, table: str, reals: dict[str, bool], first_row: int) -> Iterator[Batch]:
        # Text equals its own cast to NUMERIC only if it spells a number.
        cells = [
            f"CASE WHEN {name} = CAST({name} AS NUMERIC) THEN CAST({name} AS {'REAL' if real else 'INT'}) "
            f"ELSE {'NULL' if real else NULL} END"
            for name, real in reals.items()
        ]
        record = np.dtype([(name, np.float64 if real else np.int64) for name, real in reals.items()])
        with self._connect() as connection:
            cursor = connection.execute(
                f"SELECT {', '.join(cells)} FROM {table} NOT INDEXED LIMIT -1 OFFSET {first_row}"
            )
            while rows := cursor.fetchmany(_FETCH_ROWS):
                batch = np.array(rows, record)
                yield {name: batch[name] for name in reals}, 1 / 2


def _length(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def _gather(batches: Iterator[Batch]) -> Columns:
    """Join batches, the first of which is empty, with room made ahead for those to come."""
    columns, filled = next(batches)[0], 0
    for batch, done in batches:
        stop = filled + _length(batch)
        for name, values in batch.items():
            if stop > len(columns[name]):
                larger = np.empty(int(stop / done * 1.25), columns[name].dtype)
                larger[:filled] = columns[name][:filled]
                columns[name] = larger
            columns[name][filled:stop] = values
        filled = stop
    return {name: values[:filled] for name, values in columns.items()}


@contextlib.contextmanager
def open_database(
    job: Job, health: Health, context: Context, counted: Collection[str] | None = None
) -> Iterator[Database]:
    with settled(job.files[0], context.scratch) as file:
        database = Database(job.files[0], file, health, job.options["device"], job.options["alone"], counted)
        if not database.has("STRING_IDS"):
            raise InputError(f"{database.path} is not a profiler's database: it has no table STRING_IDS")
        yield database

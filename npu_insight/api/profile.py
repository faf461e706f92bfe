"""A profile, as scripts and notebooks use it."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

import pyarrow as pa

from npu_insight.api.sql import query
from npu_insight.api.tables import RankedTable, blocking
from npu_insight.background import run_blocking
from npu_insight.errors import RequestError
from npu_insight.parsers.discovery import absolute
from npu_insight.queries.members import Members, OnProgress
from npu_insight.queries.tables import USER_TABLES, table_names
from npu_insight.reports.build import build_diff, build_report
from npu_insight.reports.document import Diff, Finding, Report


class Profile:
    """A kernel run, a rank, or a folder of them. It holds nothing open between calls, so it needs no closing."""

    def __init__(self, found: Members, label: str | None = None) -> None:
        self._label = label
        self._adopt(found)

    def _adopt(self, found: Members) -> None:
        self._found, self._chosen = found, found if self._label is None else found.only(self._label)

    @property
    def _members(self) -> Members:
        """As they are now: running a profiler again may rewrite, add or remove files."""
        if self._found.changed:
            self._adopt(Members.find(self._found.path, self._found.on_progress))
        return self._chosen

    def __repr__(self) -> str:
        count = len(self._chosen.members)
        return f"<Profile {self.path}" + (f", {count} ranks>" if count > 1 else ">")

    @property
    def path(self) -> Path:
        return self._chosen.path

    @property
    def ranks(self) -> list[str]:
        """The labels of the profiles under the path: their rank numbers, or else their folders."""
        return [member.label for member in self._members.members]

    @property
    def warnings(self) -> list[str]:
        """What could not be read, or was skipped or repaired, in the calls since the files last changed."""
        return list(self._chosen.warnings)

    @property
    def tables(self) -> list[str]:
        """The names of the tables that have rows."""
        found = {name for _, names in blocking(self._members.each(table_names)) for name in names}
        return [name for name in USER_TABLES if name in found]

    def rank(self, label: int | str) -> "Profile":
        """One of `ranks` on its own."""
        self._members.only(str(label))  # refuses a label that is not among this profile's
        return Profile(self._found, str(label))

    def table(self, name: str) -> pa.Table:
        """A documented table, of all ranks. It has no rows if its data was not collected."""
        return RankedTable(self._members, name).read()

    def sql(self, text: str) -> pa.Table:
        """The result of a query over the tables, in DuckDB's dialect."""
        with self.sql_batches(text) as batches:
            return batches.read_all()

    def sql_batches(self, text: str) -> AbstractContextManager[pa.RecordBatchReader]:
        """The same as a stream, for a result that is too large to hold."""
        return query(self._members, text)

    def report(self) -> Report:
        """Where the time goes, and what to try first."""
        return run_blocking(build_report(self._members))

    def findings(self) -> list[Finding]:
        """The report's findings, the most promising first."""
        return self.report().findings


def open(path: str | os.PathLike[str], *, on_progress: OnProgress | None = None) -> Profile:
    """Find the profiles in a file or folder. Each part is imported into the cache when it is first needed.

    During a long import, `on_progress` is called on another thread with the fraction that is done.
    """
    if not os.fspath(path):  # as from a variable that was not set
        raise RequestError("the path is empty")
    return Profile(Members.find(absolute(path), on_progress))


def diff(*runs: Profile | str | os.PathLike[str]) -> Diff:
    """Two or more runs side by side. Changes are those from the first to the last."""
    if len(runs) < 2:
        raise RequestError("a diff needs at least two runs")
    return run_blocking(build_diff([(run if isinstance(run, Profile) else open(run))._members for run in runs]))

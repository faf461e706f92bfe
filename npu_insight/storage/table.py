"""How a table is declared."""

import enum
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa


class Part(enum.StrEnum):
    """A group of tables that is imported as a whole. The parts of one profile load and fail independently."""

    OPERATOR = "operator"
    TIMELINE = "timeline"
    KERNELS = "kernels"
    MEMORY = "memory"
    FLOWS = "flows"
    ARGS = "arguments"
    METRICS = "metrics"

    @property
    def home(self) -> "Part":
        """Flows, slices' arguments and kernels' metrics lie in this part's store, unless a job is named for them."""
        return {Part.FLOWS: Part.TIMELINE, Part.ARGS: Part.TIMELINE, Part.METRICS: Part.KERNELS}.get(self, self)


@dataclass(frozen=True)
class Column:
    """A column, with the sentence and the unit that the manual shows."""

    name: str
    type: pa.DataType
    doc: str
    unit: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    """A table that any parser may fill. Each column is stored in chunks of `chunk_rows` rows."""

    name: str
    part: Part
    doc: str
    columns: tuple[Column, ...]
    chunk_rows: int = 1 << 20
    open: bool = False
    """Whether a parser may add columns of its own, such as the PMU metrics of a run."""
    public: bool = True
    """Whether users see it, in SQL and from Python."""

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.columns])

    def conform(self, rows: pa.Table) -> pa.Table:
        """`rows` with the declared order and types. A column that it lacks is all null."""
        if rows.schema == self.schema:
            return rows
        present = rows.column_names
        extra = [name for name in present if name not in self.schema.names]
        if extra and not self.open:
            raise ValueError(f"table {self.name} has no columns {extra}")
        declared = {
            column.name: rows[column.name].cast(column.type)
            if column.name in present
            else pa.nulls(len(rows), column.type)
            for column in self.columns
        }
        return pa.table(declared | {name: rows[name] for name in extra})

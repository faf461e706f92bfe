"""SQL over the documented tables, with DuckDB."""

import contextlib
import tempfile
from collections.abc import Iterator

import pyarrow as pa

from npu_insight.api.tables import RankedTable
from npu_insight.errors import RequestError
from npu_insight.queries.members import Members
from npu_insight.queries.tables import USER_TABLES

_BATCH_ROWS = 1 << 15
_SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


@contextlib.contextmanager
def query(members: Members, text: str) -> Iterator[pa.RecordBatchReader]:
    """The result of the last statement. DuckDB opens no file and no connection, and spills to a temporary folder."""
    try:
        import duckdb
    except ImportError:
        raise RequestError("SQL needs DuckDB: install the extra `sql`, or run: pip install duckdb") from None

    # Only the ranks can say which metric columns a table has, so they are asked only if the query may want it.
    tables = {name: RankedTable(members, name, with_metrics=name in text.lower()) for name in USER_TABLES}
    with (
        tempfile.TemporaryDirectory(prefix="npu-insight-sql") as spill,
        duckdb.connect(config={**_SETTINGS, "temp_directory": spill}) as database,
    ):
        database.execute("SET enable_progress_bar = false")
        database.execute("SET enable_external_access = false; SET lock_configuration = true")
        try:
            for name, table in tables.items():
                assert table.schema is not None  # read here, where a failure keeps its type
                database.register(name, table)
            if not database.extract_statements(text) or (result := database.sql(text)) is None:
                raise RequestError("the query gives no result: end it with a SELECT")
            yield result.to_arrow_reader(_BATCH_ROWS)
        except BrokenPipeError:
            raise
        except (duckdb.Error, OSError) as error:
            cause = next((table.failure for table in tables.values() if table.failure), None)
            raise cause or RequestError(" ".join(str(error).partition("\n\nLINE ")[0].split())) from None

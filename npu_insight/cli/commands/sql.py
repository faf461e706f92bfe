"""`npu-insight sql`."""

import enum
from typing import Annotated

import typer

from npu_insight.cli.documents import PATH_HELP
from npu_insight.cli.progress import ProgressBar
from npu_insight.cli.terminal import tell


class Format(enum.StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def command(
    path: Annotated[str, typer.Argument(help=PATH_HELP)],
    query: Annotated[str | None, typer.Argument(help="DuckDB's SQL. Without it, the tables are listed.")] = None,
    form: Annotated[Format, typer.Option("--format", help="How to print the result.")] = Format.TABLE,
    as_csv: Annotated[bool, typer.Option("--csv", help="Short for --format csv.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Short for --format json.")] = False,
) -> None:
    """Query a profile's tables. Times are nanoseconds, and a folder of ranks has a `rank` column.

    \b
    Examples:
      npu-insight sql rank0_ascend_pt/
      npu-insight sql rank0_ascend_pt/ "DESCRIBE kernels"
      npu-insight sql job/ "SELECT rank, type, sum(duration) ns FROM kernels GROUP BY ALL ORDER BY ns DESC" --csv
    """
    import npu_insight
    from npu_insight.cli import results
    from npu_insight.cli.interrupting import interruptible

    write = {Format.TABLE: results.print_table, Format.CSV: results.print_csv, Format.JSON: results.print_json}[
        Format.JSON if as_json else Format.CSV if as_csv else form
    ]
    with interruptible(), ProgressBar() as advance:
        profile = npu_insight.open(path, on_progress=advance)
        with results.described(profile.tables) if query is None else profile.sql_batches(query) as batches:
            advance.close()
            write(batches)
    for warning in profile.warnings:
        tell(warning)

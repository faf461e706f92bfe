"""`npu-insight export`."""

import enum
from pathlib import Path
from typing import Annotated

import typer

from npu_insight.cli.terminal import tell
from npu_insight.text import printable


class Format(enum.StrEnum):
    MSPROF = "msprof"
    PARQUET = "parquet"


def command(
    path: Annotated[Path, typer.Argument(help="A profile, or a folder that holds several.")],
    out: Annotated[Path, typer.Option(help="The folder to write to. No file in it is replaced.")],
    form: Annotated[
        Format, typer.Option("--format", help="The vendor's files, from a raw capture; or our tables, from anything.")
    ] = Format.MSPROF,
    args: Annotated[bool, typer.Option("--args", help="With Parquet, add `slice_args`, which is large.")] = False,
) -> None:
    """Write msprof's CSV and timeline files, or Parquet.

    msprof's files come from a raw capture, and Parquet from any profile. Several profiles get a folder each.
    The path of each file is printed.

    \b
    Examples:
      npu-insight export PROF_000001_20260716_run/ --out exported/
      npu-insight export rank0_ascend_pt/ --out tables/ --format parquet
    """
    from npu_insight.storage.health import Health

    health = Health()
    if form is Format.MSPROF:
        from npu_insight.exporting.vendor import export_captures

        written = export_captures(path, out, health)
    else:
        from npu_insight.exporting.parquet import export_tables

        written = export_tables(path, out, health, args=args)
    for line in health.lines():
        tell(line)
    for file in written:
        print(printable(file))

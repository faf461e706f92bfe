"""`npu-insight import`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Profiles, or folders of them.")],
    scheduler: Annotated[str, typer.Option(metavar="ADDRESS", help="Import on this Dask cluster.")] = "",
) -> None:
    """Fill the cache ahead of time, and print each import's health. Exits 2 if any profile failed.

    \b
    Examples:
      npu-insight import rank0_ascend_pt/ OPPROF_run/
      NPU_INSIGHT_CACHE=/shared/cache npu-insight import /shared/job/ --scheduler tcp://head:8786
    """
    from npu_insight.importing.pool import WorkerPool

    with WorkerPool() if scheduler else WorkerPool.warmed() as pool:
        from npu_insight.cli.batch_import import import_paths  # loads its libraries while the workers load theirs

        raise typer.Exit(0 if import_paths(paths, scheduler, pool) else 2)

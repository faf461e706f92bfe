"""`npu-insight report`."""

from typing import Annotated

import typer

import npu_insight
from npu_insight.cli.documents import PATH_HELP, Full, Html, Json, check_page, show
from npu_insight.cli.progress import ProgressBar


def command(
    path: Annotated[str, typer.Argument(help=PATH_HELP)],
    as_json: Json = False,
    html: Html = None,
    full: Full = False,
    rank: Annotated[str | None, typer.Option(metavar="N", help="Report on this rank of the folder alone.")] = None,
) -> None:
    """Say where the time goes, and what to try first.

    For a kernel, a model or a folder of ranks.

    \b
    Examples:
      npu-insight report OPPROF_run/
      npu-insight report rank0_ascend_pt/ --html report.html
      npu-insight report job/ --json | jq '.findings[0]'
    """
    check_page(html)
    with ProgressBar() as advance:
        profile = npu_insight.open(path, on_progress=advance)
        report = (profile if rank is None else profile.rank(rank)).report()
    show(report, as_json=as_json, html=html, full=full)

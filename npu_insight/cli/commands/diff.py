"""`npu-insight diff`."""

import math
from typing import Annotated

import typer

import npu_insight
from npu_insight.cli.documents import Full, Html, Json, check_page, show
from npu_insight.cli.progress import ProgressBar
from npu_insight.cli.terminal import tell
from npu_insight.errors import RequestError


def command(
    paths: Annotated[list[str], typer.Argument(metavar="A B [C...]", help="Runs of a kernel, or of a model.")],
    fail_above: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="Exit 1 if the last run is slower than the first by more than this."),
    ] = None,
    as_json: Json = False,
    html: Html = None,
    full: Full = False,
) -> None:
    """Show runs side by side, with what changed most first. Any failure but a regression exits 2.

    \b
    Examples:
      npu-insight diff before/ after/
      npu-insight diff v1/ v2/ v3/ --html diff.html
      npu-insight diff baseline/ candidate/ --fail-above 5
    """
    check_page(html)
    if fail_above is not None and not math.isfinite(fail_above):
        raise RequestError(f"--fail-above needs a number, not {fail_above}")
    with ProgressBar() as advance:
        diff = npu_insight.diff(*(npu_insight.open(path, on_progress=advance) for path in paths))
    show(diff, as_json=as_json, html=html, full=full)
    if fail_above is not None and diff.slower_by_more_than(fail_above):
        tell(f"the last run takes {diff.percent:+.2f}% against the first, and the limit is {fail_above:+g}%")
        raise typer.Exit(1)

"""What `report`, `diff` and `sql` share: their options and their output."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from npu_insight.cli.terminal import say
from npu_insight.errors import RequestError

if TYPE_CHECKING:
    from npu_insight.reports.document import Document

PATH_HELP = "A profile, or a folder of ranks."
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead, with all that --full shows.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one page that needs no network.")]
Full = Annotated[bool, typer.Option("--full", help="Print every finding and table, not one screen.")]

_PIPED_WIDTH = 120


def check_page(html: Path | None) -> None:
    """Before a long import. `--html` before two paths would take the first as its file."""
    if html and html.is_file() and html.stat().st_size and html.suffix.lower() not in (".html", ".htm"):
        raise RequestError(f"{html} exists and is not an HTML file: it was left alone")
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise RequestError(f"--html needs a file in a folder that exists, not {html}")


def show(document: "Document", *, as_json: bool, html: Path | None, full: bool) -> None:
    if html:
        html.write_text(document.to_html(), "utf-8")
    if as_json:
        say(document.to_json())
        return
    from rich.console import Console

    from npu_insight.reports.render import terminal

    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    say(terminal.captured(document, console, full=full))

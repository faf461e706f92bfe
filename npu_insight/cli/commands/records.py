"""`npu-insight records`."""

import difflib
import itertools
import json
from pathlib import Path
from typing import Annotated

import typer

from npu_insight.cli.terminal import tell
from npu_insight.errors import RequestError
from npu_insight.text import printable


def command(
    path: Annotated[Path, typer.Argument(help="A raw capture, or a folder that holds several.")],
    kind: Annotated[str | None, typer.Argument(help="The kind of record to print.")] = None,
    limit: Annotated[int | None, typer.Option(min=0, help="Print no more than this many records.")] = None,
) -> None:
    """List or print the records of a raw capture.

    Without KIND, the kinds that it holds are listed. With it, each record is a line of JSON.

    \b
    Examples:
      npu-insight records PROF_000001_20260716_run/
      npu-insight records PROF_000001_20260716_run/ task_track --limit 5
    """
    from npu_insight.parsers.discovery import absolute
    from npu_insight.parsers.raw.catalogue import LAYOUTS, RECOGNISED
    from npu_insight.parsers.raw.records import decoded, holdings
    from npu_insight.storage.health import Health

    if kind is not None and kind not in LAYOUTS:
        alike = ", ".join(difflib.get_close_matches(kind, LAYOUTS, cutoff=0))
        raise RequestError(f"there is no kind of record named {kind}; the nearest are {alike}")
    health = Health()
    found = holdings(absolute(path), [LAYOUTS[kind]] if kind else RECOGNISED, health)
    if kind is None:
        lines = [f"{each.kind:<26}{len(each.records):>11,}  {printable(each.file)}" for each in found]
        print(f"{'kind':<26}{'records':>11}  file", *lines, sep="\n")
    else:
        for row in itertools.islice(itertools.chain.from_iterable(map(decoded, found)), limit):
            print(json.dumps(row))
    for line in health.lines():
        tell(line)

"""`npu-insight replay`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from npu_insight.cli.terminal import say
from npu_insight.errors import RequestError
from npu_insight.text import printable


def command(
    file: Annotated[Path, typer.Argument(help="A session written by `serve --record`.")],
    moved: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="An input's path has changed.")] = None,
    url: Annotated[str, typer.Option(help="Play against this running server instead of a private one.")] = "",
    timeout: Annotated[float, typer.Option(help="Seconds to wait for each answer or event.")] = 120,
) -> None:
    """Play a recorded session and print what differs. Exits 1 if anything does.

    \b
    Examples:
      npu-insight replay session.jsonl
      npu-insight replay session.jsonl --moved /data/run7=/ci/run7
    """
    import asyncio

    from npu_insight.protocol.recording import Frame, read_recording
    from npu_insight.protocol.replay import Outcome, relocate, replay
    from npu_insight.service import private_server

    if wrong := [each for each in moved or () if "=" not in each[1:]]:
        raise RequestError(f"--moved takes OLD=NEW, not {wrong[0]!r}")
    moves = dict(each.split("=", 1) for each in moved or ())
    header, frames = read_recording(file)
    frames = [Frame(each.client, relocate(each.request, moves), relocate(each.answer, moves)) for each in frames]
    opened = Path(relocate(header.opened, moves)) if header.opened else None

    async def play() -> Outcome:
        async with contextlib.nullcontext(url) if url else private_server(opened) as address:
            return await replay(frames, address, timeout)

    outcome = asyncio.run(play())
    for line in outcome.differences:
        say(printable(line))
    say(f"{outcome.compared} answers and events compared, {len(outcome.differences)} differences")
    raise typer.Exit(1 if outcome.differences else 0)

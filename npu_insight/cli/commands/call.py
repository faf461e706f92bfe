"""`npu-insight call`."""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from npu_insight.cli.terminal import tell
from npu_insight.errors import RequestError


def command(
    name: Annotated[str, typer.Argument(metavar="COMMAND", help="A command of the protocol.")],
    path: Annotated[Path | None, typer.Option("--open", help="The profile to open first.")] = None,
    params: Annotated[str, typer.Option(help="The parameters, as a JSON object.")] = "{}",
    baseline: Annotated[Path | None, typer.Option(help="A profile to compare with.")] = None,
    url: Annotated[str, typer.Option(help="Ask this running server instead of a private one.")] = "",
) -> None:
    """Send one command of the protocol and print its body as JSON.

    \b
    Examples:
      npu-insight call source/details/baseInfo --open OPPROF_run/
      npu-insight call search/count --open trace_view.json --params '{"searchContent": "MatMul"}'
    """
    import asyncio

    try:
        fields = json.loads(params)
    except (ValueError, RecursionError) as error:
        raise RequestError(f"--params is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise RequestError("--params must be a JSON object")
    print(json.dumps(asyncio.run(_call(name, fields, path, baseline, url)), indent=2))


async def _call(name: str, params: object, path: Path | None, baseline: Path | None, url: str) -> Any:
    from npu_insight.protocol.client import Client
    from npu_insight.service import private_server

    async with contextlib.nullcontext(url) if url else private_server() as address, Client.connect(address) as client:
        if path:
            await client.open(path)
        if baseline:
            await client.set_baseline(baseline)
        body = await client.call(name, params)
        for warning in client.warnings:
            tell(warning)
        return body

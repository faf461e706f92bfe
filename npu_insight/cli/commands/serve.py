"""`npu-insight serve`."""

from pathlib import Path
from typing import Annotated

import typer

from npu_insight.errors import InsightError
from npu_insight.protocol.listening import listen, listen_from

DEFAULT_PORT = 9000


def command(
    path: Annotated[Path | None, typer.Argument(help="A profile to list and import at once.")] = None,
    frontend: Annotated[Path | None, typer.Option(help="Also serve the front end in this folder.")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "localhost",
    port: Annotated[int | None, typer.Option(help="The port. [default: the first free one from 9000]")] = None,
    record: Annotated[
        Path | None,
        typer.Option(help="Write the session to this new file, for `replay`. It gets a temporary project list."),
    ] = None,
    token: Annotated[str, typer.Option(help="The token that admits any client. [env: NPU_INSIGHT_TOKEN]")] = "",
    allow_origin: Annotated[
        list[str] | None, typer.Option(help="Admit pages from this origin. [env: NPU_INSIGHT_ALLOW_ORIGIN]")
    ] = None,
    trust_proxy: Annotated[
        list[str] | None, typer.Option(help="Admit the proxy at this address. [env: NPU_INSIGHT_TRUST_PROXY]")
    ] = None,
) -> None:
    """Serve profiles to MindStudio Insight's front end, and to scripts.

    \b
    Examples:
      npu-insight serve rank0_ascend_pt/ --frontend frontend/
      npu-insight serve --port 9001 --record session.jsonl
    """
    if frontend and not (frontend / "index.html").is_file():
        raise InsightError(f"{frontend} has no index.html: name the folder that holds it and plugins/")
    sockets = listen_from(host, DEFAULT_PORT) if port is None else listen(host, port)

    from npu_insight.cli.serving import run_server, start_logging
    from npu_insight.protocol.access import Access

    start_logging()
    access = Access.configured(token, allow_origin or (), trust_proxy or ())

    def ready() -> None:
        place = f"{f'[{host}]' if ':' in host else host}:{sockets[0].getsockname()[1]}"
        query = ["proxy=true"] * bool(frontend) + [f"token={access.token}"] * access.generated
        print(f"{'http' if frontend else 'ws'}://{place}/?{'&'.join(query)}".removesuffix("?"), flush=True)

    run_server(sockets, access, ready, opened=path, frontend=frontend, record=record)

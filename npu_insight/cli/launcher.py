"""`profiler_server`: takes the flags of the backend that it stands in for, in every form that launchers use."""

import argparse
import sys
from pathlib import Path

from npu_insight import __version__
from npu_insight.errors import InsightError
from npu_insight.protocol.listening import listen, listen_from


def parser() -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(
        "profiler_server",
        description="npu-insight as the backend of MindStudio Insight.",
        epilog="Example: profiler_server --wsPort=9000 --logPath=logs",
        allow_abbrev=False,
    )
    flags.add_argument("--wsPort", type=int, default=9000, help="the port (default: 9000)")
    flags.add_argument("--wsHost", default="localhost", help="the address (default: both loopback addresses)")
    flags.add_argument("--scanPort", type=int, help="print the first free port from this one on, and exit")
    flags.add_argument("--logPath", default="", help="a folder for profiler_server.log (default: standard error)")
    flags.add_argument("--logSize", type=int, default=32 << 20, help="the bytes at which the log is rotated")
    flags.add_argument("--logLevel", default="INFO", help="DEBUG, INFO, WARN, ERROR or FATAL")
    flags.add_argument("--eventDir", help="accepted for launchers; it has no effect")
    flags.add_argument("--notStrict", action="store_true", help="accepted for launchers; it has no effect")
    flags.add_argument("--token", default="", help="the token that admits any client (NPU_INSIGHT_TOKEN)")
    flags.add_argument("--allow-origin", action="append", default=[], help="admit a page (NPU_INSIGHT_ALLOW_ORIGIN)")
    flags.add_argument("--trust-proxy", action="append", default=[], help="admit a proxy (NPU_INSIGHT_TRUST_PROXY)")
    flags.add_argument("--version", action="version", version=f"npu-insight {__version__}")
    return flags


def main() -> int:
    options = parser().parse_args([word.lstrip() for word in sys.argv[1:] if word.strip()])
    try:
        if options.scanPort is not None:
            print(f"Available port: {listen_from(options.wsHost, options.scanPort)[0].getsockname()[1]}")
        else:
            _serve(options)
    except InsightError as error:
        print(f"profiler_server: {error}", file=sys.stderr)
        return 2
    return 0


def _serve(options: argparse.Namespace) -> None:
    sockets = listen(options.wsHost or "localhost", options.wsPort)

    import logging

    from npu_insight.cli.serving import run_server, start_logging
    from npu_insight.protocol.access import Access, is_loopback

    start_logging(options.logLevel, Path(options.logPath) if options.logPath else None, max(options.logSize, 1 << 16))
    access = Access.configured(options.token, options.allow_origin, options.trust_proxy)

    def ready() -> None:
        places = ", ".join("{} port {}".format(*each.getsockname()) for each in sockets)
        logging.getLogger(__name__).info("listening on %s", places)
        host, port = sockets[0].getsockname()[:2]
        # A launcher may keep our output in its log, so a generated token is shown only where it may be needed.
        show = access.generated and (not is_loopback(host) or (sys.stdout and sys.stdout.isatty()))
        print(f"Listening on {host} port {port}" + (f"; others need ?token={access.token}" if show else ""), flush=True)

    run_server(sockets, access, ready)

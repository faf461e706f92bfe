"""`npu-insight cache`."""

import datetime

import typer

from npu_insight.text import printable

command = typer.Typer(
    help="Show or empty the cache of imported profiles.",
    epilog="\b\nExamples:\n  npu-insight cache list\n  npu-insight cache clear",
    no_args_is_help=True,
)


@command.command("list")
def list_stores() -> None:
    """List the stores, most recently used first."""
    from npu_insight.storage.cache import Cache

    cache = Cache.default()
    entries = cache.entries()
    for entry in entries:
        first, *others = entry.inputs() or ["(damaged)"]
        used = datetime.datetime.fromtimestamp(entry.used)
        more = f" and {len(others)} more" if others else ""
        print(f"{used:%Y-%m-%d %H:%M} {entry.size / 1e6:10.1f} MB  {printable(first)}{more}")
    total = sum(entry.size for entry in entries)
    print(f"{len(entries)} stores, {total / 1e6:.1f} MB of {cache.limit / 1e9:g} GB, in {printable(cache.root)}")


@command.command()
def clear() -> None:
    """Remove every store. Inputs and the project list are not touched."""
    from npu_insight.storage.cache import Cache

    removed = Cache.default().clear()
    print(f"removed {len(removed)} stores, {sum(entry.size for entry in removed) / 1e6:.1f} MB")

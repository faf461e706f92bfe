"""Messages for people, on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator

Advance = Callable[[float], None]


def printable(text: object) -> str:
    """Text from an input, with its control characters spelled out so that a terminal does not obey them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def tell(text: object) -> None:
    print(f"npu-insight: {printable(text)}", file=sys.stderr)


@contextlib.contextmanager
def progress_bar() -> Iterator[Advance]:
    """Takes the fraction done. It shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("Importing", total=1)
        yield lambda fraction: bar.update(task, completed=fraction)

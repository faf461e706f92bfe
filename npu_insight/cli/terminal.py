"""Standard output, and messages for people on standard error."""

import io
import os
import sys

from npu_insight.text import printable


def prepare_output() -> None:
    """A pipe or a file gets UTF-8, whatever the locale. A terminal gets what it can show."""
    if sys.stdout is None:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")


def discard_output() -> None:
    """From now on, so that neither a later line nor the flush at exit fails."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


def say(text: str = "", end: str = "\n") -> None:
    """Print a result, and carry on if nobody reads it: an import or a verdict does not depend on that."""
    try:
        print(text, end=end, flush=True)
    except OSError as error:
        discard_output()
        if not isinstance(error, BrokenPipeError):
            raise


def tell(text: object) -> None:
    print(f"npu-insight: {printable(text)}", file=sys.stderr)

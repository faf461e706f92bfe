"""Messages for people, on standard error."""

import sys


def printable(text: object) -> str:
    """Text from an input, with its control characters spelled out so that a terminal does not obey them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def tell(text: object) -> None:
    print(f"npu-insight: {printable(text)}", file=sys.stderr)

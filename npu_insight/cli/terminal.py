"""Messages for people, on standard error."""

import sys

from npu_insight.text import printable


def tell(text: object) -> None:
    print(f"npu-insight: {printable(text)}", file=sys.stderr)

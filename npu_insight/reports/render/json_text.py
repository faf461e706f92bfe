"""JSON that is safe to print."""

import re

import msgspec

_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """JSON text, with escapes for the control characters that JSON itself lets through."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def render(document: object) -> str:
    return inert(msgspec.json.format(msgspec.json.encode(document), indent=2).decode())

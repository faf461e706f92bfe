"""Damage to bytes, to JSON values, to CSV tables and to binary records."""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

WHOLES = [0, 1, -1, 2, 3, 255, 65535, 10**6, 2**31 - 1, 2**31, -(2**31) - 1, 2**32 - 1, 2**32, 2**53 + 1, 4 * 10**15]
WHOLES += [-4 * 10**15, 2**62, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 2**64 - 1, 2**64, 10**30]
NUMBERS = [*WHOLES, 0.5, -0.5, -0.0, 1e-9, 5e-324, 1e18, 1e19, 3.5e38, 1e300, 1.7e308, -1.7e308]
TEXTS = ["", " ", "N/A", "NA", "nan", "inf", "-inf", "1e999", "0x", "0x10", "0x" + "f" * 20, "-", "+1", "1_0", "1,2"]
TEXTS += ["²", "٣", "é中😀", "İß", "\0", "a\0b", "\n", '"', "\\", "'; --", "%_", "(", "[a", "{}", "a:b", "a;b", "a:-1"]
TEXTS += ["9" * 5000, "x" * 5000, "},{", '{"ph":"X"}', "true", "null", *map(str, NUMBERS)]
SHAPES = [None, True, False, [], {}, [[]], [None], [{}], [1, "a"], [[1, 2]], {"a": 1}, {"": None}]
NOT_JSON = [float("nan"), float("inf"), "\ud800", 10**400]
TOKENS = [*(bytes([each]) for each in b'{}[],:"\\\0\n\r\xff\xc3-.e'), b"\xef\xbb\xbf", b"null", b"},{", b"1e999"]
TOKENS += [b"[" * 300, b"[" * 3000, b'{"a":' * 3000, b"\\ud800", b"9" * 30]
_NESTED = "<nested %d>"


def few(rng: Random) -> range:
    return range(rng.choice([1, 1, 1, 2, 3, 6]))


def odd(rng: Random, like: Any = None) -> Any:
    """A value that nobody expects. More often than not, it has the type of `like`, and so passes the first checks."""
    if rng.random() < 0.7 and type(like) in (int, float):
        return rng.choice([rng.choice(NUMBERS), rng.choice(NUMBERS), -like, like + 1, like * 1000])
    if rng.random() < 0.7 and isinstance(like, str):
        return rng.choice([rng.choice(TEXTS), rng.choice(TEXTS), like + rng.choice(TEXTS), like[: len(like) // 2]])
    nested = [_NESTED % depth for depth in (100, 300, 900, 5000)]
    return copy.deepcopy(rng.choice(rng.choice([NUMBERS, TEXTS, SHAPES, SHAPES, NOT_JSON + nested])))


def dump(value: Any) -> bytes:
    """JSON, with the nesting that `odd` only names: Python could not encode it."""
    text = json.dumps(value, separators=(",", ":")).encode()
    return re.sub(rb'"<nested (\d{3,4})>"', lambda match: b"[" * int(match[1]) + b"]" * int(match[1]), text)


def in_bytes(rng: Random, data: bytes) -> bytes:
    changed = bytearray(data)
    for _ in few(rng):
        at, size = rng.randrange(len(changed) + 1), rng.choice([1, 1, 2, 8, 40, 300])
        start = rng.randrange(len(data) + 1)
        other = rng.choice([b"", rng.randbytes(size), bytes(size), data[start : start + size], rng.choice(TOKENS)])
        changed[at : at + rng.choice([0, size, len(other)])] = other
    return bytes(changed[: rng.randrange(len(changed) + 1)] if rng.random() < 0.15 else changed)


def in_list(rng: Random, items: list[Any]) -> None:
    """Lose, repeat or reorder some items."""
    at = rng.randrange(len(items) + 1)
    match rng.randrange(5):
        case 0:
            del items[at : at + 1]
        case 1:
            del items[rng.choice([0, 1, at]) :]
        case 2:
            items[at:at] = [copy.deepcopy(each) for each in items[at : at + 1] * rng.choice([1, 1, 2, 20])]
        case 3:
            rng.shuffle(items)
        case 4:
            del items[:at]


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def in_json(rng: Random, original: Any) -> Any:
    """Change members: one, or all that have its key."""
    root = [copy.deepcopy(original)]
    for _ in few(rng):
        places = list(_places(root))
        holder, key = rng.choice(places)
        alike = [each for each, name in places if name == key and isinstance(each, dict)] or [holder]
        chosen, action = alike if rng.random() < 0.25 else [holder], rng.random()
        if action < 0.5 and isinstance(holder[key], list):
            in_list(rng, holder[key])
        elif action < 0.2 and isinstance(holder, dict):
            new_key = rng.choice(TEXTS)
            for each in chosen:
                value = each.pop(key, None)
                each.update({new_key: value} if action < 0.05 else {})
        else:
            value = rng.choice(alike)[key] if action > 0.85 else odd(rng, holder[key])
            for each, copied in [(each, copy.deepcopy(value)) for each in chosen]:
                each[key] = copied
    return root[0]


def in_json_text(rng: Random, text: bytes) -> bytes:
    return in_bytes(rng, text) if rng.random() < 0.2 else dump(in_json(rng, json.loads(text)))


def in_table(rng: Random, original: Sequence[Sequence[str]]) -> list[list[str]]:
    """Change cells, columns and rows. The first row is the header."""
    header, *rows = [list(row) for row in original]
    for _ in few(rng):
        column, action = rng.randrange(len(header)), rng.random()
        if action < 0.15:
            in_list(rng, rows)
        elif action < 0.25 and len(header) > 1:
            for row in header, *rows:
                del row[column]
        elif action < 0.3:
            header[column] = rng.choice([rng.choice(header), rng.choice(TEXTS)])
        elif rows:
            cell = rng.choice(rows)[column]
            text = cell if action > 0.9 else rng.choice([rng.choice(TEXTS), str(odd(rng, cell))])
            for row in rows if rng.random() < 0.3 else [rng.choice(rows)]:
                row[column] = text
    return [header, *rows]


def in_records(rng: Random, data: bytes) -> bytes:
    """Change aligned fields and whole records, so that most of what follows still decodes."""
    size = rng.choice([each for each in (8, 24, 32, 40, 64, 128, 256) if len(data) % each == 0][-3:] or [64])
    records = [bytearray(data[at : at + size]) for at in range(0, len(data), size)]
    for _ in few(rng):
        if not records or rng.random() < 0.2:
            in_list(rng, records)
            continue
        width = rng.choice([1, 2, 4, 4, 8, 8])
        at = rng.randrange(0, rng.choice([size, min(size, 48)]), width)
        near = int.from_bytes(rng.choice(records)[at : at + width], "little") + rng.choice([0, 1, -1, 1000])
        value = rng.choice([near, rng.choice(WHOLES), rng.randrange(64), rng.getrandbits(64)]) % 256**width
        for record in records if rng.random() < 0.25 else [rng.choice(records)]:
            record[at : at + width] = value.to_bytes(width, "little")
    return b"".join(records)


def in_pages(rng: Random, data: bytes, size: int = 4096) -> bytes:
    """Change bytes in the headers and cells of SQLite's pages, which lie at their two ends."""
    changed = bytearray(data)
    for _ in range(rng.choice([1, 4, 16])):
        place = rng.choice([rng.randrange(16), size - 1 - rng.randrange(100)])
        changed[rng.randrange(0, len(data), size) + place] = rng.choice([0, 1, 0x7F, 0x80, 0xFF, rng.randrange(256)])
    return bytes(changed)

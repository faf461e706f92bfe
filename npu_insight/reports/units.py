"""Numbers as people read them."""

import math

from npu_insight.reports.document import Cell

_SIZES = ("B", "KiB", "MiB", "GiB", "TiB")


def number(value: float) -> str:
    """Thousands are separated, and a fraction keeps about three digits."""
    if not math.isfinite(value):
        return str(value)
    if abs(value) >= 100 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.3g}"


def time(nanoseconds: float) -> str:
    """Microseconds, the profilers' own unit, up to a tenth of a second."""
    if abs(nanoseconds) < 1e8:
        return f"{number(nanoseconds / 1e3)} µs"
    return f"{nanoseconds / 1e6:,.1f} ms" if abs(nanoseconds) < 1e10 else f"{nanoseconds / 1e9:,.2f} s"


def size(count: float) -> str:
    power = min(int(math.log2(max(abs(count), 1)) // 10), len(_SIZES) - 1) if math.isfinite(count) else 0
    return f"{number(count / 1024**power)} {_SIZES[power]}"


def percent(value: float) -> str:
    return f"{value:,.1f}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show(value: Cell, unit: str = "", *, signed: bool = False) -> str:
    """A value with its unit."""
    if value is None or isinstance(value, str):
        return "–" if value is None else value
    known = {"ns": time, "bytes": size, "%": percent}.get(unit)
    text = known(value) if known else f"{number(value)} {unit}".rstrip()
    return f"+{text}" if signed and value > 0 else text

"""Numbers as people read them."""

import math

from npu_insight.reports.document import Cell

_SIZES = ("B", "KiB", "MiB", "GiB", "TiB")
_TIMES = (("s", 1e9), ("ms", 1e6), ("µs", 1e3))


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


def _coarse(nanoseconds: float) -> str:
    name, scale = time_unit(nanoseconds)
    return f"{nanoseconds / scale:,.2f} {name}" if abs(nanoseconds) >= 1e6 else time(nanoseconds)


def size(count: float) -> str:
    power = min(int(math.log2(max(abs(count), 1)) // 10), len(_SIZES) - 1) if math.isfinite(count) else 0
    return f"{number(count / 1024**power)} {_SIZES[power]}"


def percent(value: float) -> str:
    return f"{value:,.1f}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show(value: Cell, unit: str = "", *, signed: bool = False, fine: bool = True) -> str:
    """A value with its unit. Unless it is `fine`, a time is in milliseconds from one millisecond on."""
    if value is None or isinstance(value, str):
        return "–" if value is None else value
    known = {"ns": time if fine else _coarse, "bytes": size, "%": percent}.get(unit)
    text = known(value) if known else f"{number(value)} {unit}".rstrip()
    return f"+{text}" if signed and value > 0 else text


def time_unit(nanoseconds: float) -> tuple[str, float]:
    """The largest unit of which this is at least one, and its nanoseconds."""
    return next((unit for unit in _TIMES if abs(nanoseconds) >= unit[1]), _TIMES[-1])


def rough(nanoseconds: float) -> str:
    """A time in the unit that suits it, for a model's sentences: `381 µs`, `5.1 ms`, `86 ms`."""
    name, scale = time_unit(nanoseconds)
    value = nanoseconds / scale
    return f"{value:,.0f} {name}" if abs(value) >= 10 else f"{value:.2g} {name}"


def share(part: float, whole: float) -> float:
    """In percent; 0 of nothing."""
    return 100 * part / whole if whole else 0.0


def whole_percent(value: float) -> str:
    """Rounded, but never to none or all."""
    return "<1%" if 0 < value < 1 else ">99%" if 99 < value < 100 else f"{value:.0f}%"

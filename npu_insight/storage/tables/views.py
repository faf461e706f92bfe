"""How the tables under the timeline present a profile."""

import msgspec

VIEW_STYLE = "view_style"


class ViewStyle(msgspec.Struct, frozen=True):
    """The conventions that front ends know a format by. A parser writes this document only to change a default."""

    mean_digits: int = 4
    """The decimals of a mean duration in microseconds."""
    kernel_grain: int = 1
    """The breakdown rounds each kernel's duration to this many nanoseconds."""
    unlisted_cores: list[str] = []
    """Cores left out of the list of those that ran kernels."""
    locates_duration: bool = True
    """Whether the answer that locates a slice repeats its duration."""
    frequency_by_path: bool = False
    """Whether the frequency check names its card by path, and its lane by process alone."""

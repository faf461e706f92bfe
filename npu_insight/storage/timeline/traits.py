"""The few ways in which front ends expect the answers about one profile to differ from those about another."""

import msgspec

TRAITS_KEY = "timeline/traits"


class Traits(msgspec.Struct, frozen=True):
    """A parser stores these under `TRAITS_KEY`, unless the defaults suit it."""

    windowed_summary: bool = False
    """Whether a process's summary shows only the slices that start in the window, not the whole run."""
    typed_lanes: bool = False
    """Whether answers say which family of lanes, and which card, a slice or an arrow's end belongs to."""
    selection_by_time: bool = False
    """Whether a selection lists names in order of time, not of depth, and takes in slices that end where it starts."""
    numeric_counters: bool = False
    """Whether a counter's values are numbers, not their text."""
    counted_occurrences: bool = True
    """Whether a page of one name's slices repeats their count, which the front end takes from the selection."""
    pages_as_listed: bool = True
    """Whether a page of search results, once chosen by its sort, is given in the input's order."""
    arrows_at_top: bool = False
    """Whether an arrow meets a lane that the client has not drawn at its top row, not at its depth in the thread."""
    mean_digits: int = 4
    """The decimals of a mean duration in the system view."""
    kernel_grain: int = 1
    """The breakdown rounds the duration of each kernel to this many nanoseconds."""
    locates_duration: bool = True
    """Whether the answer that locates a slice repeats its duration."""
    frequency_by_path: bool = False
    """Whether the frequency check names its card by path, and its lane by process alone."""
    launches_from_host: bool = False
    """Whether launches in a window are traced from the host calls inside it, not from every task that it holds."""


DATABASE_TRAITS = Traits(
    windowed_summary=True,
    typed_lanes=True,
    selection_by_time=True,
    numeric_counters=True,
    counted_occurrences=False,
    pages_as_listed=False,
    arrows_at_top=True,
    mean_digits=2,
    kernel_grain=10,
    locates_duration=False,
    frequency_by_path=True,
    launches_from_host=True,
)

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


DATABASE_TRAITS = Traits(
    numeric_counters=True, windowed_summary=True, typed_lanes=True, selection_by_time=True, counted_occurrences=False
)

"""The few ways in which front ends expect the answers about one profile to differ from those about another."""

import msgspec

TRAITS_KEY = "timeline/traits"


class Traits(msgspec.Struct, frozen=True):
    """A parser stores these under `TRAITS_KEY`, unless the defaults suit it."""

    windowed_summary: bool = False
    """Whether a process's summary shows only the slices that start in the window, not the whole run."""
    typed_lanes: bool = False
    """Whether answers say which family of lanes, and which card, a slice or an arrow's end belongs to."""
    touching_selects: bool = False
    """Whether a selection takes in the slices that end just where it starts."""


DATABASE_TRAITS = Traits(windowed_summary=True, typed_lanes=True, touching_selects=True)

"""Pure functions on slices and arrows, for the Timeline page."""

"""The Timeline page: lanes, slices, selections, search and arrows."""

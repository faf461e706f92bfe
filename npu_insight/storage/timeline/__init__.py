"""The columnar event store: writing slices, flows and counters, and reading them back."""

"""The Operator page."""

"""Reports and comparisons: what they hold, how they are worked out, and how they are shown."""

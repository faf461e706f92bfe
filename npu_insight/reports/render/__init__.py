"""Shows a report or a diff: on a terminal, as JSON, or as one HTML page."""

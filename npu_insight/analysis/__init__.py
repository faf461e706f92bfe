"""Pure functions from tables to answers."""

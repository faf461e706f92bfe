"""Running parsers in worker processes, and holding the profiles that a user has open."""

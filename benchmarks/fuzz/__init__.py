"""A seeded fuzzer for the parsers and the commands."""

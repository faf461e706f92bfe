"""Stress and faults: `python -m benchmarks.faults`."""

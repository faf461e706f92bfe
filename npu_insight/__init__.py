"""A backend, command line and Python API for Ascend NPU profiles."""

__version__ = "0.1.0"

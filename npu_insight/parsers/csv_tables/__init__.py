"""The kernel and memory tables of a text export."""

from npu_insight.parsers.csv_tables.kernels import parse_kernels
from npu_insight.parsers.csv_tables.memory import parse_memory

__all__ = ["parse_kernels", "parse_memory"]

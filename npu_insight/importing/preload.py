"""Loads what the first import would otherwise wait for. A server and its workers import this as they start."""

import importlib

import pyarrow as pa

from npu_insight.importing.build import code_digest

_PARSERS = ("trace", "csv_tables", "operator_bin.parse", "raw.parser")
_DATABASE_PARSERS = (
    "profiler_db.timeline",
    "profiler_db.kernels",
    "profiler_db.memory",
    "profiler_db.flows",
    "profiler_db.metrics",
    "profiler_db.arguments",
)

for _name in ("filelock", "numpy.ma"):
    importlib.import_module(_name)
for _name in _PARSERS + _DATABASE_PARSERS:
    importlib.import_module(f"npu_insight.parsers.{_name}")
code_digest()
pa.array([0])  # its first conversion loads further modules

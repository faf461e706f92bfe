"""The `npu-insight` and `profiler_server` scripts."""

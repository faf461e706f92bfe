"""The commands of `npu-insight`, a module each."""

"""The report and the diff of a kernel."""

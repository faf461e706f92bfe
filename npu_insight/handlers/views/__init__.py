"""The System View: the tables under the timeline."""

"""The statistics under the timeline."""

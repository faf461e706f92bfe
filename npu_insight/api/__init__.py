"""The Python API. Its calls block, and work whether or not an event loop is running."""

from npu_insight.api.profile import Profile, diff, open
from npu_insight.errors import InsightError
from npu_insight.reports.document import Diff, Finding, Report

__all__ = ["Diff", "Finding", "InsightError", "Profile", "Report", "diff", "open"]

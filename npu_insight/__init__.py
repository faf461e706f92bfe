"""A backend, command line and Python API for Ascend NPU profiles."""

TYPE_CHECKING = False  # type checkers take this name as true, and importing `typing` takes time
if TYPE_CHECKING:
    from npu_insight.api import Diff, Finding, InsightError, Profile, Report, diff, open

__version__ = "0.1.0"
__all__ = ["Diff", "Finding", "InsightError", "Profile", "Report", "diff", "open"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Loads the API on first use, so that the scripts and their workers start without its libraries."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from npu_insight import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

"""Failures that have a cause to tell the user. Their codes are under 9000, so that the front end shows them."""


class InsightError(Exception):
    """Something could not be done; the message says why, in one line."""

    code = 8000


class RequestError(InsightError):
    """The request is malformed, or names something that is not there."""

    code = 8001


class InputError(InsightError):
    """An input is damaged, past a limit or not a profile. The message names the file."""

    code = 8002


class StorageError(InsightError):
    """The cache or the project list cannot be read or written."""

    code = 8003

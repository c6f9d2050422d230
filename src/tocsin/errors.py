"""The error that a user can mend."""

__all__ = ["TocsinError"]


class TocsinError(ValueError):
    """A problem with the input or the settings. The message names the file, row or column."""

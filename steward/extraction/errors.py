"""The error that every extractor raises."""

from steward.model.errors import BadInput


class ExtractionError(BadInput):
    """A file cannot be read. The message is a predicate ("is a damaged PDF") and has no file name or content."""

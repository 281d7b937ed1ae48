"""The base class of expected errors."""


class ApplicationError(Exception):
    """An expected failure. Its message is shown to the user: it names the cause and, where possible, the remedy."""

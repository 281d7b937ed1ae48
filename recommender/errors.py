"""The library's expected errors. Their messages can be shown to users unchanged."""


class RecommenderError(ValueError):
    """The base class of the library's expected errors."""


class ParameterError(RecommenderError):
    """An algorithm or a parameter is unknown, or a value is out of bounds."""


class DataError(RecommenderError):
    """The data is malformed, or lacks a field that the operation needs."""


class TooLargeError(RecommenderError):
    """The operation would not fit in memory, and was not started."""

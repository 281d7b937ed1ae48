"""The expected error of reading a file."""

from collections.abc import Iterable


class ReadError(Exception):
    """A file cannot be read with the current options. The message is shown to the user.

    If an option would resolve the error, `option` names it and `choices` holds its valid values. For an option that is
    a mapping, `columns` or `values` holds the keys to map, and `choices` their valid targets. `advice` explains how to
    set the option on a command line; `problem` is the message without `advice` and without the `file` name.
    """

    def __init__(
        self,
        message: str,
        *,
        advice: str = "",
        option: str | None = None,
        columns: Iterable[str] = (),
        values: Iterable[str] = (),
        choices: Iterable[str] = (),
    ) -> None:
        super().__init__(f"{message} {advice}".rstrip())
        self.problem = message
        self.file = ""
        self.option = option
        self.columns = tuple(columns)
        self.values = tuple(values)
        self.choices = tuple(choices)

"""The base classes of reader plugins and their options."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

import polars as pl
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from readers.formats.files import File
from readers.tables import Batch


def _parse_pairs(value: Any) -> Any:
    """Convert KEY=VALUE strings from command-line flags to a dict, and return any other `value` unchanged."""
    value = [value] if isinstance(value, str) else value
    if isinstance(value, list | tuple):
        if not all(isinstance(pair, str) and "=" in pair for pair in value):
            raise ValueError("write each pair as KEY=VALUE")
        return {key.strip(): target.strip() for key, _, target in (pair.rpartition("=") for pair in value)}
    return value


PairsValidator = BeforeValidator(_parse_pairs)
EventType = Literal["view", "click", "cart", "purchase", "return", "rating"]
StockState = Literal["in-stock", "sold-out"]
PublicationState = Literal["published", "hidden"]


class Options(BaseModel):
    """A reader's options. Command flags and form fields are derived from the fields and their descriptions."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class TextOptions(Options):
    """Options for parsing text cells."""

    encoding: str | None = Field(None, description="The text encoding, if not UTF-8, UTF-16 or Windows-1252.")
    date_order: Literal["day-first", "month-first", "year-first"] | None = Field(
        None, description="How to read a date such as 03/02/26, where the file does not show it."
    )
    decimal_mark: Literal["point", "comma"] | None = Field(
        None, description="How to read a number such as 1.234, where the file does not show it."
    )
    stock_words: Annotated[dict[str, StockState], PairsValidator] = Field(
        {}, description="What the file's words for availability mean, such as Soon=sold-out or Plenty=in-stock."
    )
    published_words: Annotated[dict[str, PublicationState], PairsValidator] = Field(
        {}, description="What the file's words for being published mean, such as Review=hidden or Shown=published."
    )

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "ascii")
        except LookupError:
            raise ValueError(f"{name} is not a known encoding") from None
        return name or None


class EventOptions(Options):
    """Options for files with a column of event types."""

    event_types: Annotated[dict[str, EventType | Literal["skip"]], PairsValidator] = Field(
        {}, description="What the file's event types mean, such as like=click or share=skip."
    )


class FixedEventTypeOptions(Options):
    """Options for files without a column of event types."""

    event_type: EventType | None = Field(
        None, description="The type of every row, in a file without a column for it. Usually purchase."
    )


class Reader:
    """Reads one file format. A plugin is a module that defines a subclass with a `name`."""

    name: ClassVar[str]
    title: ClassVar[str] = ""
    options_model: ClassVar[type[Options]] = TextOptions
    priority: ClassVar[int] = 0  # among the readers that recognise a file, the highest priority is selected

    def __init__(self, file: File, options: Any) -> None:
        self.file = file
        self.options = options

    def recognises(self) -> bool:
        """Return whether the start of the file matches this format."""
        raise NotImplementedError

    def read(self) -> Iterator[Batch]:
        """Yield the file's rows from its start, with one row for each line item.

        Each table needs `line`, and may have `skipped`, `rejected` and any of the fields that `readers.fields`
        declares, either typed or as the file's text.
        """
        raise NotImplementedError

    @property
    def is_truncated(self) -> bool:
        """Whether there is evidence that the end of the file is missing. Valid once `read` is exhausted."""
        return self.file.is_truncated

    @property
    def columns(self) -> tuple[str, ...]:
        """The file's column names."""
        return ()

    def read_first_rows(self, columns: Sequence[str]) -> pl.DataFrame:
        """Return the first chunk of `columns`, unparsed."""
        return pl.DataFrame()

    @property
    def mapping(self) -> Mapping[str, str]:
        """The field that each column is read as. Other columns are not read."""
        return {}

    @property
    def unread_columns(self) -> tuple[str, ...]:
        """The file's columns that are not in `mapping`."""
        return tuple(column for column in self.columns if column not in self.mapping)

    @property
    def fields(self) -> tuple[str, ...]:
        """The fields that a column can be mapped to."""
        return ()

    @property
    def is_verbatim(self) -> bool:
        """Whether the values are machine-written and exact, so that the normalizer must not repair them."""
        return False

    @property
    def decimal_mark(self) -> str | None:
        """The format's default decimal mark, used if the file's numbers are ambiguous."""
        return None

"""Hyperparameters, declared once as a pydantic model from which forms, flags, schemas and search spaces derive."""

from dataclasses import dataclass
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from recommender.data.interactions import Interactions
from recommender.data.pairs import ValueTransform
from recommender.errors import ParameterError


@dataclass(frozen=True)
class Search:
    """The search range of a numeric parameter. `step` is the grid spacing, and `log` selects a log scale."""

    low: float
    high: float
    step: float | None = None
    log: bool = False


@dataclass(frozen=True)
class Choices:
    """The candidate values of a categorical parameter."""

    values: tuple[Any, ...]


class Parameters(BaseModel):
    """The base class of every algorithm's `Params`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _convert_blank_to_none(cls, value: Any, info: ValidationInfo) -> Any:
        is_optional = type(None) in get_args(cls.model_fields[str(info.field_name)].annotation)
        return None if is_optional and isinstance(value, str) and value.strip().lower() in ("", "none") else value

    @classmethod
    def parse_values(cls, values: dict[str, Any]) -> Self:
        """Validate `values`, which may be strings. Raise a `ParameterError` that names each invalid one."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            messages = []
            for detail in error.errors():
                name = ".".join(map(str, detail["loc"]))
                if detail["type"] == "extra_forbidden":
                    messages.append(f"Unknown parameter {name!r}. The parameters are: {', '.join(cls.model_fields)}.")
                else:
                    prefix = f"{name}={detail['input']}: " if name else ""
                    messages.append(f"{prefix}{detail['msg'].removeprefix('Value error, ')}.")
            raise ParameterError(" ".join(messages)) from None

    @classmethod
    def get_search_space(cls, data: Interactions | None = None) -> dict[str, Search | Choices]:
        """Return the range of each tunable parameter. `half_life` is omitted if `data` has no times."""
        return {
            name: annotation
            for name, field in cls.model_fields.items()
            for annotation in field.metadata
            if isinstance(annotation, Search | Choices) and (name != "half_life" or data is None or data.has_times)
        }


HalfLife = Annotated[
    Annotated[float, Field(ge=0.01)] | None,
    Field(description="Days after which an event counts half. Leave empty to ignore age."),
    Search(7, 730, log=True),
]


class MatrixParameters(Parameters):
    """The parameters that convert events to matrix values: see `Interactions.to_csr`."""

    form: Annotated[
        ValueTransform, Field(description="What counts: having an item, how often, the log of that, or its rating.")
    ] = "binary"
    half_life: HalfLife = None

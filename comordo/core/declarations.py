"""Introspects the pydantic parameters and options of algorithms and readers, to generate forms and command flags."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from comordo.core.errors import ApplicationError

# By JSON Schema type. Any other type is treated as str.
PYTHON_TYPES: dict[str, type] = {"boolean": bool, "integer": int, "number": float, "object": dict, "array": dict}


@dataclass(frozen=True)
class FieldDeclaration:
    name: str
    value_type: type  # bool, int, float or str; dict represents any composite value
    default: Any
    help: str
    choices: list[Any]


def list_declared_fields(model: type[BaseModel]) -> list[FieldDeclaration]:
    """Return a declaration for each field of the pydantic `model`."""
    schema = model.model_json_schema(by_alias=False)
    declarations = []
    for name, field in schema["properties"].items():
        type_schema = field.get("anyOf", [field])[0]
        if "$ref" in type_schema:
            type_schema = schema["$defs"][type_schema["$ref"].rsplit("/", 1)[1]]
        value_type = PYTHON_TYPES.get(type_schema.get("type"), str)
        help_text, choices = field.get("description", ""), type_schema.get("enum", [])
        declarations.append(FieldDeclaration(name, value_type, field.get("default"), help_text, choices))
    return declarations


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """Return the values by name of command-line `assignments` of the form NAME=VALUE."""
    values = {}
    for assignment in assignments:
        name, separator, value = assignment.partition("=")
        if not separator:
            raise ApplicationError(f"Write {assignment!r} as NAME=VALUE.")
        values[name.strip()] = value.strip()
    return values


def format_validation_error(error: ValidationError) -> str:
    """Return one sentence for each invalid field in `error`."""
    return " ".join(f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}." for detail in error.errors())

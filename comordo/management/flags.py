"""Derives command-line flags from the options that plugins declare."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Iterable, Mapping
from typing import Any

from comordo.core.declarations import FieldDeclaration

DEST_PREFIX = "option_"


def add_option_flags(parser: ArgumentParser, plugin_kind: str, declarations: Iterable[FieldDeclaration]) -> None:
    """Add a flag to `parser` for each of `declarations`. `plugin_kind`, such as "reader", names their group.

    Call it after adding the command's other flags, so that name collisions are detected.
    """
    group = parser.add_argument_group(f"options of the {plugin_kind}s")
    for declaration in declarations:
        flag = f"--{declaration.name.replace('_', '-')}"
        # A plugin's option must not shadow one of the command's flags.
        if flag in parser._option_string_actions:
            flag = f"--{plugin_kind}-{flag[2:]}"
        help_text = declaration.help.replace("%", "%%")
        group.add_argument(
            flag,
            dest=DEST_PREFIX + declaration.name,
            default=SUPPRESS,
            help=help_text,
            **_build_argument_settings(declaration),
        )


def get_option_values(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values in the parsed `options` that come from `add_option_flags`, by option name."""
    return {name.removeprefix(DEST_PREFIX): value for name, value in options.items() if name.startswith(DEST_PREFIX)}


def _build_argument_settings(declaration: FieldDeclaration) -> dict[str, Any]:
    if declaration.value_type is dict:
        return {"action": "append", "metavar": "KEY=VALUE"}
    if declaration.value_type is bool:
        return {"action": BooleanOptionalAction}
    return (
        {"choices": declaration.choices}
        if declaration.choices
        else {"type": declaration.value_type, "metavar": declaration.name.upper()}
    )

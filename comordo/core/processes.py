"""Command lines for child processes."""

import sys


def build_module_command(*arguments: str) -> list[str]:
    """Return the command `python -m *arguments`. -P prevents the working directory from shadowing our packages."""
    return [sys.executable, "-P", "-m", *arguments]

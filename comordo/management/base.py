"""Base classes of the commands: the client argument, expected errors as plain messages, and text or JSON reports."""

import json
from argparse import ArgumentParser
from collections.abc import Mapping
from typing import Any

from django.core.management import BaseCommand, CommandError

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from recommender import RecommenderError


class Command(BaseCommand):
    """A command that prints expected errors without a traceback."""

    # Django's system checks import every view, which would double the start-up time. The tests run them.
    requires_system_checks = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except (ApplicationError, RecommenderError) as error:
            raise CommandError(error) from error
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None

    def add_json_argument(self, parser: ArgumentParser) -> None:
        """Add the flag `--json` to `parser`."""
        parser.add_argument("--json", action="store_true", help="print JSON")

    def write_report(self, values: Mapping[str, Any], *, as_json: bool) -> None:
        """Print `values` as JSON if `as_json`, and otherwise as aligned, indented lines without the null values."""
        if as_json:
            self.stdout.write(json.dumps(values, default=str, ensure_ascii=False))
        else:
            self._write_values(values, indent="")

    def _write_values(self, values: Mapping[str, Any], indent: str) -> None:
        width = max(map(len, values), default=0)
        for name, value in values.items():
            if isinstance(value, Mapping):
                if value:
                    self.stdout.write(f"{indent}{name}")
                    self._write_values(value, indent + "  ")
            elif isinstance(value, list):
                for entry in value:
                    self.stdout.write(f"{indent}{name:<{width}}  {format_for_terminal(entry)}")
            elif value is not None:
                self.stdout.write(f"{indent}{name:<{width}}  {format_for_terminal(value)}")


class ClientCommand(Command):
    """A command about one client. Subclasses implement `handle_client`."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the client's short name")

    def handle(self, *args: Any, slug: str, **options: Any) -> None:
        client = Client.objects.filter(slug=slug).first()
        if client is None:
            raise CommandError(f"There is no client called {slug!r}. Create it with: comordo addclient {slug}")
        self.handle_client(client, **options)

    def handle_client(self, client: Client, **options: Any) -> None:
        """Run the command for `client`, which the argument SLUG names."""
        raise NotImplementedError


def format_for_terminal(value: object) -> str:
    """Return `value` as text, with control characters replaced so that a shop's data cannot emit escape sequences."""
    if isinstance(value, float):
        return f"{value:.4f}".rstrip("0").rstrip(".")
    return "".join(character if character.isprintable() else " " for character in str(value))

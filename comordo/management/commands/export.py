"""`comordo export`: writes recommendations, interactions or products to a file or standard output."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.management.base import ClientCommand, format_for_terminal
from comordo.management.flags import add_option_flags, get_option_values
from comordo.serving.context import get_serving_context
from comordo.serving.exports import Subject
from comordo.serving.exports.export import DATA_STREAMS, DEFAULT_FORMAT, create_export, find_formats


class Command(ClientCommand):
    help = "Write everyone's recommendations, the interactions or the products to a file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        self.formats = find_formats()
        format_names = ", ".join(self.formats.exporters)
        parser.add_argument("subject", choices=[subject.value for subject in Subject])
        parser.add_argument("--placement", metavar="NAME", help="by default for-you, related or popular")
        parser.add_argument("-n", type=int, help="products in a list; by default, the placement's length")
        parser.add_argument("--format", metavar="NAME", help=f"{format_names}; by default the file's ending, or csv")
        parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="by default, standard output")
        add_option_flags(parser, "format", self.formats.options)

    def handle_client(self, client: Client, **options: Any) -> None:
        path = options["output"]
        extension = path.suffix[1:].lower() if path else None
        export_options = get_option_values(options) | {name: options[name] for name in ("subject", "placement", "n")}
        export_options["format"] = options["format"] or (
            extension if extension in self.formats.exporters else DEFAULT_FORMAT
        )
        for name, error in self.formats.plugin_errors.items():
            self.stderr.write(format_for_terminal(f"Warning: the plugin {name} is broken. {error}"))
        if options["subject"] not in DATA_STREAMS and not get_serving_context(client.pk).model_bundle:
            self.stderr.write(f"Warning: no model yet, so these are best-sellers. Run: comordo train {client.slug}")
        chunks = create_export(client, export_options).chunks
        if path:
            _write_to_file(chunks, path)
        else:
            _write_to_stdout(chunks)


def _write_to_file(chunks: Iterator[bytes], path: Path) -> None:
    """Write `chunks` to `path` atomically. A device or a pipe is written to directly."""
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                stream.writelines(chunks)
            return
        target_path = path.resolve()
        temporary_path = target_path.with_name(f".export-{os.getpid()}.part")
        try:
            with temporary_path.open("wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise ApplicationError(f"{path} could not be written: {error.strerror}.") from error


def _write_to_stdout(chunks: Iterator[bytes]) -> None:
    try:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # The consumer, such as `head`, closed the pipe. Python's flush at exit would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

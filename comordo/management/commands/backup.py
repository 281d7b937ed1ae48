"""`comordo backup`: writes the installation to a zip file."""

from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from comordo.management import base
from comordo.operations import backup


class Command(base.Command):
    help = "Write the whole installation to one file. The server may go on running."
    operation = staticmethod(backup.create_backup)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="the backup, a zip file")
        self.add_json_argument(parser)

    def handle(self, *args: Any, file: Path, json: bool, **options: Any) -> None:
        with tqdm(unit=" rows", unit_scale=True, leave=False, disable=None) as progress_bar:
            summary = self.operation(file, progress_bar.update)
        self.write_report(asdict(summary), as_json=json)

"""`comordo load`: imports files in the foreground."""

from argparse import ArgumentParser
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from django.conf import settings
from django.utils import timezone

from comordo.clients.models import Client
from comordo.core.declarations import list_declared_fields
from comordo.core.errors import ApplicationError
from comordo.jobs.foreground import run_in_foreground
from comordo.management.base import ClientCommand, format_for_terminal
from comordo.management.flags import add_option_flags, get_option_values
from comordo.workflows import imports
from readers import find_readers


class Command(ClientCommand):
    help = "Load orders, events or a catalogue from files. Loading the same rows again changes nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        readers = find_readers([settings.PLUGINS_DIR]).readers
        parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
        parser.add_argument("--reader", metavar="NAME", help=f"{', '.join(readers)}; by default it is recognised")
        parser.add_argument("--train", action="store_true", help="train a model afterwards")
        parser.add_argument("--dry-run", action="store_true", help="show what would be loaded, and change nothing")
        parser.add_argument("--complete", action="store_true", help="products missing from the catalogue are gone")
        parser.add_argument(
            "--confirm", action="store_true", help="with --complete: load it even if it is cut off or removes much"
        )
        parser.add_argument(
            "--exported-at",
            metavar="TIME",
            help="when the files were exported, as 2026-03-02 or 2026-03-02T14:30; by default, when they were saved",
        )
        self.add_json_argument(parser)
        declarations = {
            declaration.name: declaration
            for reader in readers.values()
            for declaration in list_declared_fields(reader.options_model)
        }
        add_option_flags(parser, "reader", declarations.values())

    def handle_client(self, client: Client, **options: Any) -> None:
        reader_options = get_option_values(options)
        files, dry_run = options["files"], options["dry_run"]
        previews = imports.preview_files(client, files, options["reader"], reader_options) if dry_run else []
        job = imports.create_import_job(
            client,
            files,
            reader=options["reader"],
            options=reader_options,
            exported_at=_parse_export_time(options["exported_at"], client),
            complete=options["complete"],
            confirm=options["confirm"],
            dry_run=dry_run,
        )
        try:
            report = run_in_foreground(job).result
        except ApplicationError as error:
            job.refresh_from_db()
            if not job.result:
                raise
            if options["json"]:
                self.write_report(job.result | ({"preview": previews} if dry_run else {}), as_json=True)
            else:
                self._write_previews(previews)
                self._write_rejected_rows(job.result)
            hint = " To load it anyway, add --confirm." if "held" in job.result else ""
            raise ApplicationError(format_for_terminal(error) + hint) from error
        if not options["json"]:
            self._write_previews(previews)
            self._write_import_report(report, is_dry_run=dry_run)
        try:
            if options["train"] and not dry_run:
                from comordo.workflows import training

                report["training"] = run_in_foreground(training.create_training_job(client)).result
                if not options["json"]:
                    self.write_report({"training": report["training"]}, as_json=False)
        finally:
            if options["json"]:
                self.write_report(report | ({"preview": previews} if dry_run else {}), as_json=True)

    def _write_previews(self, previews: list[dict[str, Any]]) -> None:
        for preview in previews:
            self.stdout.write(format_for_terminal(f"{preview['name']}, read as {preview['reader']}"))
            for column, field in preview["mapping"].items():
                self.stdout.write(format_for_terminal(f"  {column} → {field}"))
            rows = [[format_for_terminal(cell) for cell in row] for row in preview["rows"]]
            table = pl.DataFrame(rows, preview["columns"], orient="row")
            table_options: dict[str, Any] = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True}
            with pl.Config(tbl_cols=-1, tbl_rows=-1, tbl_width_chars=-1, tbl_formatting="NOTHING", **table_options):
                self.stdout.write(f"\n{table}\n\n")

    def _write_rejected_rows(self, report: dict[str, Any]) -> None:
        for row in report["rejected_rows"]:
            self.stdout.write(format_for_terminal(f"  {row['file']}, line {row['line']}: {row['reason']}"))

    def _write_import_report(self, report: dict[str, Any], *, is_dry_run: bool) -> None:
        counts = {name: report[name] for name in ("read", "stored", "duplicates", "skipped", "rejected")}
        reasons = {name.replace("_", " "): report[name] for name in ("skipped_because", "rejected_because")}
        self.write_report(counts, as_json=False)
        self.write_report(reasons, as_json=False)
        self._write_rejected_rows(report)
        if report["rejected"] > len(report["rejected_rows"]):
            self.stdout.write("  The import's report in the dashboard lists the others.")
        for file in report["files"]:
            if file["unread_columns"]:
                self.stdout.write(
                    format_for_terminal(f"Columns not read in {file['name']}: {', '.join(file['unread_columns'])}")
                )
        for warning in report["warnings"]:
            self.stderr.write(format_for_terminal(f"Warning: {warning}"))
        if is_dry_run:
            shop_stats = {name: value for name, value in report["shop"].items() if value}
            self.write_report({"the shop would have": shop_stats}, as_json=False)
            self.stdout.write("Nothing was loaded.")


def _parse_export_time(text: str | None, client: Client) -> datetime | None:
    """Parse the ISO 8601 `text`, in the time zone of `client` unless it has an offset."""
    if text is None:
        return None
    try:
        export_time = datetime.fromisoformat(text)
    except ValueError:
        raise ApplicationError(f"Write --exported-at as 2026-03-02 or 2026-03-02T14:30, not {text!r}.") from None
    return export_time if export_time.tzinfo else timezone.make_aware(export_time, client.zone)

"""`comordo load` and `comordo stats`."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.support.ingestion import SAMPLE_DIRECTORY, build_catalogue_csv, get_report_counts, run_job_inline


@pytest.fixture
def run_command(driver, monkeypatch):
    def run_and_reload_job(job):
        run_job_inline(job)
        job.refresh_from_db()
        return job

    def run_command(command, *arguments):
        output = StringIO()
        call_command(command, "north", *map(str, arguments), stdout=output, stderr=output)
        return json.loads(output.getvalue()) if "--json" in arguments else output.getvalue()

    monkeypatch.setattr("comordo.management.commands.load.run_in_foreground", run_and_reload_job)
    return run_command


def test_dry_run_prints_the_mapping_rows_and_counts_and_stores_nothing(run_command):
    output = run_command("load", SAMPLE_DIRECTORY / "swedish-excel.csv", "--dry-run")
    for expected in ("read as table", "Kundnummer → customer_id", "1249.5", "line 8: no product", "Nothing was loaded"):
        assert expected in output
    assert run_command("stats", "--json")["purchases"] == 0
    assert get_report_counts(run_command("load", SAMPLE_DIRECTORY / "swedish-excel.csv", "--json")) == (6, 4, 0, 0, 2)
    assert {"customers": 3, "products": 4, "purchases": 4}.items() <= run_command("stats", "--json").items()


def test_reader_options_are_flags_and_must_apply_to_at_least_one_file(run_command, driver):
    path = driver.get_file_path("Who,product_id,event,date\na,x,like,03/02/2026\n")
    flags = ["--columns", "Who=customer_id", "--event-types", "like=click"]
    with pytest.raises(CommandError, match="Set date_order to day-first or month-first"):
        run_command("load", path, *flags)
    with pytest.raises(CommandError, match="no column named Whom"):
        run_command("load", path, "--columns", "Whom=customer_id")
    run_command("load", path, SAMPLE_DIRECTORY / "ga4-events.jsonl", *flags, "--date-order", "day-first")
    assert (driver.get_event_units("click"), driver.stats.first.month) == ({("a", "x"): 1}, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv: The file cannot be read"),
        ([SAMPLE_DIRECTORY], "The file cannot be read"),
        ([SAMPLE_DIRECTORY / "swedish-excel.csv", "--reader", "magento"], "no reader named magento"),
        ([SAMPLE_DIRECTORY / "swedish-excel.csv", "--exported-at", "yesterday"], "Write --exported-at as"),
        ([SAMPLE_DIRECTORY / "swedish-excel.csv", "--exported-at", "2999-01-01"], "in the future"),
        ([SAMPLE_DIRECTORY / "swedish-excel.csv", "--exported-at", "1960-01-01"], "too long ago"),
    ],
)
def test_invalid_arguments_raise_a_command_error(run_command, arguments, message):
    with pytest.raises(CommandError, match=message):
        run_command("load", *arguments)


def test_held_catalogue_fails_until_it_is_confirmed(run_command, driver):
    driver.import_files(build_catalogue_csv(50))
    path, output = driver.get_file_path(build_catalogue_csv(4)), StringIO()
    with pytest.raises(CommandError, match=r"46 of the 50 products .* add --confirm"):
        call_command("load", "north", path, "--complete", "--json", stdout=output)
    assert json.loads(output.getvalue())["held"]["products_removed"] == 46
    run_command("load", path, "--complete", "--confirm")
    assert len(driver.recommendable_ids) == 4


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_unread_columns_and_warnings_are_printed(run_command, driver, flags):
    output = run_command("load", path := driver.get_file_path("order_id,product_id,Shelf mark\n1,mug,A\n"), *flags)
    assert f"Columns not read in {path.name}: Shelf mark" in output
    assert f"Warning: {path.name}" in output

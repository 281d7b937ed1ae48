"""The speed of `comordo load` for the same order lines in each reader's format."""

from recommender.synthetic import generate
from tests.benchmarks import shop_files
from tests.benchmarks.shop_files import (
    write_csv,
    write_eswc,
    write_ga4,
    write_json_lines,
    write_matlab,
    write_movielens,
    write_parquet,
    write_shopify,
    write_woocommerce,
)


def report_load(write_file, rows):
    with shop_files.create_installation() as installation:
        write_file(rows, path := installation.home / "file")
        measurement = shop_files.measure_load(installation, path)
    assert not measurement.report["rejected"]
    format_name, report = write_file.__name__.removeprefix("write_"), measurement.report
    print(
        f"  {format_name:<14}{report['read']:>8,} rows in {measurement.seconds:5.2f} s "
        f"({measurement.cpu_seconds:5.2f} s of CPU), {measurement.memory_gb:.2f} GB, "
        f"read as {report['files'][0]['reader']}",
        flush=True,
    )


def run_benchmark(data_directory):
    lines = shop_files.get_order_lines(generate(20_000, 4_000, 450_000))
    for write_file in (
        write_csv,
        write_parquet,
        write_json_lines,
        write_shopify,
        write_woocommerce,
        write_ga4,
        write_movielens,
        write_eswc,
        write_matlab,
    ):
        report_load(write_file, lines)
    report_load(shop_files.write_workbook, lines.head(100_000))
    report_load(shop_files.write_merchant_feed, generate(100, 50_000, 100).products)

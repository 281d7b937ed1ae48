"""Exports the daily metrics as a CSV download."""

from typing import Literal

from django.http import StreamingHttpResponse

from comordo.clients.models import Client
from comordo.core.http import create_download_response
from comordo.results import reports
from comordo.results.reports import EngagementMetrics, Period

Breakdown = Literal["day", "placement", "product"]


def build_csv_response(client: Client, breakdown: Breakdown, period: Period, placement: str) -> StreamingHttpResponse:
    """Return the metrics of `period` as a CSV download, with a row for each day, placement or product."""
    import polars as pl

    from comordo.serving.exports.formats.csv import CsvExporter, CsvOptions, encode_csv

    summary = reports.get_summary(client, period, placement)
    keyed_metrics: list[tuple[list[str], EngagementMetrics]]
    if breakdown == "day":
        keyed_metrics = [([day.isoformat()], metrics) for day, metrics in summary.daily_metrics.items()]
    elif breakdown == "placement":
        metrics_by_placement = reports.get_placement_metrics(client, period, placement)
        keyed_metrics = [([name], metrics) for name, metrics in metrics_by_placement.items()]
    else:
        product_rows = reports.iter_product_metrics(client, period, placement)
        keyed_metrics = [([product_id, name], metrics) for product_id, name, metrics in product_rows]
    schema = {
        **dict.fromkeys(["product_id", "name"] if breakdown == "product" else [breakdown], pl.String),
        "lists": pl.Int64,
        "clicks": pl.Int64,
        "click_rate": pl.Float64,
        "orders": pl.Int64,
        "credited_revenue": pl.Float64,
        "currency": pl.String,
    }
    other_currencies = sorted({currency for _, metrics in keyed_metrics for currency in metrics.other_revenue})
    schema |= {f"credited_revenue_{currency}": pl.Float64 for currency in other_currencies}
    rows = [
        (
            *keys,
            *(metrics.impression_count, metrics.click_count, metrics.click_rate, metrics.order_count, metrics.revenue),
            summary.currency or None,
            *(metrics.other_revenue.get(currency, 0.0) for currency in other_currencies),
        )
        for keys, metrics in keyed_metrics
    ]
    frame = pl.DataFrame(rows, schema, orient="row").with_columns(pl.col("click_rate").round(4))
    prefix = "simulated-" if summary.simulated else ""
    filename = f"{client.slug}-{prefix}results-by-{breakdown}-{period.start}-{period.end}.csv"
    return create_download_response(filename, CsvExporter.content_type, encode_csv([frame], CsvOptions(excel=True)))

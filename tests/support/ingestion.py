"""Writes a client's data through file imports and API calls, and reads it back as plain Python values."""

from collections import Counter
from itertools import count
from pathlib import Path

import polars as pl
import pytest

from comordo.jobs import queue
from comordo.jobs.context import JobContext
from comordo.jobs.models import Job
from comordo.jobs.registry import get_job_kind
from comordo.shop.aggregates.stats import get_stats
from comordo.shop.ingestion import api_writes
from comordo.shop.queries import history
from comordo.shop.queries.catalogue import read_catalogue
from comordo.shop.queries.dataset import read_dataset
from comordo.workflows import imports

SAMPLE_DIRECTORY = Path(__file__).parents[1] / "samples"
ORDER_HEADER = "order_id,customer_id,product_id,quantity,price,date,status\n"
COUNT_KEYS = ("read", "stored", "duplicates", "skipped", "rejected")

_file_numbers = count()


def get_report_counts(report):
    return tuple(report[name] for name in COUNT_KEYS)


def build_catalogue_csv(product_count):
    return "product_id,name,price\n" + "".join(f"p{index},Product {index},199\n" for index in range(product_count))


def run_job_inline(job, context_class=JobContext):
    """Run `job` in this thread without a heartbeat, and return its result. Its exceptions propagate."""
    job.as_queryset().update(status=Job.Status.RUNNING)
    try:
        result = get_job_kind(job).call_function(context_class(job))
    except BaseException:
        queue.finish_job(job, Job.Status.FAILED)
        raise
    queue.finish_job(job, Job.Status.DONE, result=result)
    return result


class IngestionDriver:
    """Imports files and API batches for `client`, running their jobs inline. It writes files to `directory`."""

    def __init__(self, client, directory):
        self.client = client
        self.directory = directory

    def get_file_path(self, source):
        """Return the path for `source`: a path, the name of a sample file, or multi-line CSV text to write."""
        if isinstance(source, Path) or "\n" not in source:
            return SAMPLE_DIRECTORY / source
        path = self.directory / f"{next(_file_numbers)}.csv"
        path.write_text(source)
        return path

    def import_files(self, *files, context_class=JobContext, **options):
        return run_job_inline(
            imports.create_import_job(self.client, list(map(self.get_file_path, files)), **options), context_class
        )

    def undo_last_import(self):
        run_job_inline(imports.create_undo_job(self.client.imports.filter(status="done").first()))

    def post_events(self, *events, **options):
        results = api_writes.write_events(self.client, [{"type": "purchase"} | event for event in events], **options)
        self.run_recount_jobs()
        return [result.reason or result.status for result in results]

    def patch_products(self, *products):
        results = api_writes.write_products(self.client, products)
        self.run_recount_jobs()
        return [result.reason or result.status for result in results]

    def run_recount_jobs(self):
        for job in self.client.jobs.filter(kind="recount", status=Job.Status.QUEUED):
            run_job_inline(job)

    def find_customer(self, alias):
        return history.find_customer(self.client.pk, alias)

    @property
    def stats(self):
        return get_stats(self.client)

    @property
    def products(self):
        return {row["product_id"]: row for row in read_catalogue(self.client).products.iter_rows(named=True)}

    @property
    def recommendable_ids(self):
        return {key for key, row in self.products.items() if row["recommendable"]}

    @property
    def purchased_units(self):
        """The purchased units in the training dataset, by (customer id, product id). A guest's id is None."""
        return self.get_event_units("purchase")

    def get_event_units(self, event_type):
        data = read_dataset(self.client)
        customer_ids = dict(self.client.customers.values_list("pk", "customer_id"))
        events, units = data.events, Counter()
        mask = events.type == ["view", "click", "cart", "purchase", "return", "rating"].index(event_type)
        for user, item, quantity in zip(events.user[mask], events.item[mask], events.quantity[mask], strict=True):
            customer = customer_ids[data.customer_pks[user]] if user >= 0 else None
            units[customer, data.products["product_id"][int(item)]] += float(quantity)
        return dict(units)

    @property
    def snapshot(self):
        """The client's visible data, without primary keys, so that it is independent of the order of writes."""
        products = read_catalogue(self.client).products.drop("pk").with_columns(pl.col(pl.Float64).round(6))
        return self.purchased_units, products.rows(), self.stats, self.aggregates

    @property
    def aggregates(self):
        customers = self.client.customers.filter(interaction_count__gt=0)
        rows = [
            *customers.values_list("customer_id", "interaction_count", "order_count", "last_purchase_time", "spend"),
            *self.client.products.values_list("product_id", "buyer_count", "purchase_count", "unit_count"),
        ]
        return {(*row[:-1], round(row[-1], 2)) for row in rows}

    def assert_aggregates_match_recount(self):
        """Assert that the incrementally maintained aggregates and stats equal those of a full recount."""
        aggregates_before, stats_before = self.aggregates, self.stats.to_json()
        self.client.dataset_state.as_queryset().update(dirty_count=1)
        run_job_inline(queue.create_job(self.client, "recount", "Recount", {}))
        assert aggregates_before == self.aggregates
        stats_after = self.stats.to_json()
        # Incremental updates only extend the first and last event times, so a recount may narrow them.
        for name in stats_before.keys() - {"first", "last", "currency"}:
            assert stats_before[name] == pytest.approx(stats_after[name]), name

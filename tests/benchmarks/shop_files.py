"""A generated shop's exports in each reader's format, and the time and memory of a `comordo load` process."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.io import savemat
from scipy.sparse import csc_array

from tests.support.installation import Installation

col = pl.col
EMAIL = col("customer_id") + "@example.com"
FORMATTED_TIME = col("timestamp").dt.strftime("%Y-%m-%d %H:%M:%S")
USER_NUMBER, ITEM_NUMBER = (col(name).str.slice(1) for name in ("customer_id", "product_id"))


class LoadMeasurement(NamedTuple):
    seconds: float
    cpu_seconds: float
    memory_gb: float
    report: dict


@contextmanager
def create_installation():
    """Yield an installation with the empty client `shop`."""
    with tempfile.TemporaryDirectory() as directory:
        installation = Installation(Path(directory))
        installation.api_keys = installation.run_json_command("addclient", "shop")
        yield installation


def measure_load(installation, *files):
    start_time = time.perf_counter()
    process = installation.start_command("load", "shop", *files, "--json", stdout=subprocess.PIPE)
    peak_gb = _poll_peak_memory(process)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = time.perf_counter() - start_time
    return LoadMeasurement(seconds, usage.ru_utime + usage.ru_stime, peak_gb, json.loads(process.stdout.read()))


def _poll_peak_memory(process):
    """Return the peak GB of `process`, from /proc. `wait4` would include the memory that it had before `exec`."""
    peak_kb = 0
    while "VmHWM" in (status := Path(f"/proc/{process.pid}/status").read_text()):
        peak_kb = int(status.partition("VmHWM:")[2].split()[0])
        time.sleep(0.02)
    return peak_kb / 1e6


def get_order_lines(shop):
    return shop.events.filter(type="purchase").join(shop.products.select("product_id", "name"), on="product_id")


def write_csv(lines, path):
    columns = "order_id", "product_id", "name", col("quantity").cast(int), FORMATTED_TIME, "price", "customer_id"
    lines.select(columns).write_csv(path)


def write_parquet(lines, path):
    lines.drop("type").write_parquet(path)


def write_json_lines(lines, path):
    lines.drop("type").with_columns(FORMATTED_TIME).write_ndjson(path)


def write_workbook(lines, path):
    with path.open("wb") as file:
        lines.drop("type", "currency").with_columns(FORMATTED_TIME).write_excel(file)


def write_shopify(lines, path):
    on_first_line = pl.when(col("order_id").is_first_distinct())
    columns = {
        "Name": "#" + col("order_id"),
        "Email": EMAIL,
        "Financial Status": on_first_line.then(pl.lit("paid")),
        "Currency": on_first_line.then("currency"),
        "Created at": FORMATTED_TIME + " +0100",
        "Lineitem quantity": col("quantity").cast(int),
        "Lineitem name": "name",
        "Lineitem price": "price",
        "Lineitem sku": "product_id",
        "Id": on_first_line.then("5000000" + col("order_id")),
    }
    lines.select(**columns).write_csv(path)


def write_woocommerce(lines, path):
    lines.select(
        "order_id",
        order_date=FORMATTED_TIME,
        status=pl.lit("completed"),
        customer_id=USER_NUMBER.fill_null("0"),
        billing_email=EMAIL,
        item_product_id=ITEM_NUMBER,
        item_name="name",
        item_quantity=col("quantity").cast(int),
        item_total=(col("price") * col("quantity")).round(2),
    ).write_csv(path)


def write_ga4(lines, path):
    items = pl.struct("price", "quantity", item_id="product_id", item_name="name")
    lines.group_by("order_id", "customer_id", "timestamp", maintain_order=True).agg(items=items).select(
        "items",
        event_name=pl.lit("purchase"),
        event_timestamp=col("timestamp").dt.epoch("us").cast(str),
        user_id="customer_id",
        user_pseudo_id=pl.coalesce("customer_id", "order_id") + ".1",
        ecommerce=pl.struct(transaction_id="order_id"),
    ).write_ndjson(path)


def write_movielens(lines, path):
    line = pl.concat_str(
        USER_NUMBER.fill_null("1"), ITEM_NUMBER, pl.lit("4"), col("timestamp").dt.epoch("s"), separator="::"
    )
    lines.select(line).write_csv(path, include_header=False)


def write_eswc(lines, path):
    lines.select("u" + USER_NUMBER.fill_null("1"), item="bo" + ITEM_NUMBER).write_csv(
        path, include_header=False, separator="\t"
    )


def write_matlab(lines, path):
    coordinates = (
        lines.select(USER_NUMBER.fill_null("1").rank("dense") - 1, ITEM_NUMBER.rank("dense") - 1).unique().to_numpy().T
    )
    with path.open("wb") as file:
        savemat(file, {"A": csc_array((np.ones(coordinates.shape[1]), coordinates))})


def write_merchant_feed(products, path):
    fields = {"id": "product_id", "title": "name", "description": "description", "price": "price", "brand": "brand"}
    fields_xml = [
        f"<g:{tag}>" + col(name).cast(str).str.replace_all("&", "&amp;") + f"</g:{tag}>" for tag, name in fields.items()
    ]
    items = products.select(("<item>" + pl.concat_str(fields_xml) + "</item>").str.join("\n")).item()
    path.write_text(f'<rss xmlns:g="http://base.google.com/ns/1.0"><channel>{items}</channel></rss>')

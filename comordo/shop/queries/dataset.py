"""Reads all of a client's interactions and products as training data."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from comordo.clients.models import Client
from comordo.shop import sql
from comordo.shop.catalogue.item_content import MAX_DESCRIPTION_LENGTH, build_item_content
from comordo.shop.queries import catalogue
from comordo.shop.queries.scan import scan_interactions
from comordo.shop.write_context import WriteContext, get_dataset_state
from recommender import Catalogue, Events


@dataclass(frozen=True)
class Dataset:
    events: Events
    customer_pks: np.ndarray  # user index → Customer's primary key, ascending
    customer_revisions: np.ndarray  # user index → the revision that `history.find_customer` gave at that moment
    products: pl.DataFrame  # a row per item index, in the order of `product_id`, in the columns of CATALOGUE_SCHEMA
    catalogue: Catalogue  # the content features of those products
    revision: int  # `DatasetState.revision`: while it is unchanged, so is the data


def read_dataset(client: Client) -> Dataset:
    """Return one snapshot of the events and products of `client`, and its customers with at least one interaction."""
    with sql.read_snapshot():
        dataset_state = get_dataset_state(client)
        products = catalogue.read_catalogue(client).products
        item_content = _read_item_content(client, products)
        items_by_pk = products.select("pk").with_row_index("item").sort("pk")
        frames = [
            frame.select(
                pl.col("customer", "order_key", "type"),
                pl.col("quantity", "value").cast(pl.Float32),
                item=items_by_pk["item"].gather(items_by_pk["pk"].search_sorted(frame["product"])).cast(pl.Int32),
                time=pl.when(pl.col("time") != 0).then(pl.col("time") / 1e6),
            )
            for frame in scan_interactions(
                WriteContext(client.pk, dataset_state.committed_import_id),
                ["type", "order_key", "time", "quantity", "value"],
            )
        ]
        schema = {"customer": pl.Int64, "revision": pl.Int64}
        customers = sql.fetch_frame(schema, "SELECT id, revision FROM shop_customer WHERE client_id = %s", client.pk)
    rows = pl.concat(frames)
    customers = customers.join(rows.select("customer").unique(), on="customer").sort("customer")
    events = Events(
        user=_convert_to_indices(rows["customer"]),
        order=_convert_to_indices(rows["order_key"]),
        **{name: rows[name].to_numpy(writable=True) for name in ("item", "type", "time", "quantity", "value")},
    )
    revisions = customers["revision"].to_numpy() + dataset_state.history_version
    return Dataset(events, customers["customer"].to_numpy(), revisions, products, item_content, dataset_state.revision)


def _read_item_content(client: Client, products: pl.DataFrame) -> Catalogue:
    """Return the labels, texts and creation times of `products`, in the same order."""
    details = sql.fetch_frame(
        {"pk": pl.Int64, "attributes": pl.String, "description": pl.String},
        f"""SELECT id, attributes, SUBSTR(description, 1, {MAX_DESCRIPTION_LENGTH})
        FROM shop_product WHERE client_id = %s""",
        client.pk,
    )
    return build_item_content(products.join(details, on="pk", how="left", maintain_order="left"))


def _convert_to_indices(keys: pl.Series) -> np.ndarray:
    """Return the index of each of `keys` among the sorted distinct non-zero keys, and -1 for the key 0."""
    distinct_keys = keys.unique().sort()
    return distinct_keys.search_sorted(keys).to_numpy().astype(np.int32) - int(0 in distinct_keys)

"""The insights app's raw SQL."""

import polars as pl

from comordo.clients.models import Client
from comordo.shop import sql


def fetch_customer_spend(client: Client) -> pl.DataFrame:
    """Return the columns `pk` and `spend` for every customer of `client`."""
    query = "SELECT id, spend FROM shop_customer WHERE client_id = %s"
    return sql.fetch_frame({"pk": pl.Int64, "spend": pl.Float64}, query, client.pk)

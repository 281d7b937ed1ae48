"""The endpoint that updates and lists products."""

import polars as pl
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from comordo.api.base import Endpoint
from comordo.api.batches import BatchResult, build_batch_response, build_batch_schema, parse_rows
from comordo.api.pagination import PageQuery, create_page_model
from comordo.api.schema import build_query_parameters
from comordo.api.serialization import Id
from comordo.shop.ingestion.api_writes import write_products
from readers.fields import PRODUCT_FIELDS

EXAMPLE = {"product_id": "tea", "name": "Green tea", "available": True}


class ProductSummary(BaseModel):
    """The fields of a product that shoppers see."""

    product_id: str
    name: str
    url: str | None
    image_url: str | None
    price: float | None = Field(description="The lowest of the variants that are in stock.")
    regular_price: float | None = Field(description="Higher than `price` during a sale.")
    currency: str | None
    brand: str | None
    categories: list[str]
    tags: list[str]


class Product(ProductSummary):
    """A product, with its availability."""

    available: bool
    published: bool
    recommendable: bool = Field(description="Whether a list may hold it, rules aside.")


class ProductQuery(PageQuery):
    """The products to list."""

    product: list[Id] = Field([], max_length=1000, description="Only those with these ids or SKUs.")


@extend_schema(tags=["Data"])
class ProductsEndpoint(Endpoint):
    """`PATCH` and `GET products`."""

    @extend_schema(
        operation_id="update_products",
        summary="Create or update products",
        request=build_batch_schema("ProductChange", PRODUCT_FIELDS.values(), EXAMPLE),
        responses=BatchResult,
    )
    def patch(self, request: Request) -> Response:
        """Create or update up to 10,000 products. The change applies from the next list.

        A field that is omitted or null is unchanged, except that a `sale_price` of null ends the sale.
        """
        return build_batch_response(write_products(self.client, parse_rows(self)))

    @extend_schema(
        operation_id="list_products",
        summary="List products",
        parameters=build_query_parameters(ProductQuery),
        responses=create_page_model(Product),
    )
    def get(self, request: Request) -> Response:
        """List the products, in order of creation. Variants are merged into their parent."""
        query, catalogue = self.parse_query(ProductQuery), self.serving_context.catalogue
        rows = catalogue.products.with_row_index().filter(pl.col("product_id").is_not_null())
        if query.product:
            rows = rows.filter(pl.col("index").is_in(list(catalogue.find_items(query.product).values())))
        if cursor_key := query.cursor_key:
            rows = rows.filter(pl.col("pk") > cursor_key[1])
        status_columns = "available", "published", "recommendable"
        page_rows = rows.select("pk", "index", *status_columns).sort("pk").head(query.limit + 1).to_dicts()
        return query.build_page(
            page_rows,
            lambda row: (0, row["pk"]),
            lambda row: catalogue.get_summary(row["index"]) | {column: row[column] for column in status_columns},
        )

"""The shop's tables."""

from comordo.shop.models.customers import Customer, CustomerAlias, CustomerAttributes, CustomerIdentity
from comordo.shop.models.imports import DatasetState, Import, RejectedRow, SavedOptions
from comordo.shop.models.interactions import Interaction, Order
from comordo.shop.models.products import Product, ProductAlias, ProductReference, ProductSourceRecord
from comordo.shop.models.tombstones import ErasureTombstone

__all__ = [
    "Customer",
    "CustomerAlias",
    "CustomerAttributes",
    "CustomerIdentity",
    "DatasetState",
    "ErasureTombstone",
    "Import",
    "Interaction",
    "Order",
    "Product",
    "ProductAlias",
    "ProductReference",
    "ProductSourceRecord",
    "RejectedRow",
    "SavedOptions",
]

"""Products, their aliases, and the catalogue records and order-line references that they are derived from."""

from datetime import datetime
from typing import ClassVar, Self

from django.db import models

from comordo.shop.catalogue.prices import Price, get_price_at
from comordo.shop.models.imports import UNCONSTRAINED_FOREIGN_KEY, CommittedManager, ImportVersionedModel, ModelType
from comordo.shop.times import from_microseconds, get_current_time


class ActiveProductManager(CommittedManager[ModelType]):
    """Also excludes retired products."""

    def get_queryset(self) -> models.QuerySet[ModelType]:
        return super().get_queryset().filter(is_retired=False)


class Product(ImportVersionedModel):
    """A recommendable item: a parent, never a variant. It is derived from source records and references."""

    product_id = models.TextField()
    is_retired = models.BooleanField(db_default=False, help_text="It was merged into another product.")
    revision = models.BigIntegerField(db_default=0, help_text="The catalogue's revision when it last changed.")
    never_recommend = models.BooleanField(null=True, blank=True, help_text="Null until the owner has decided.")

    buyer_count = models.BigIntegerField(db_default=0)
    purchase_count = models.BigIntegerField(db_default=0)
    unit_count = models.FloatField(db_default=0)
    suspected_fee_reason = models.TextField(db_default="", help_text="Why it may be postage or a fee.")

    is_listed = models.BooleanField(help_text="It is in the catalogue, and not only on order lines.")
    name = models.TextField()
    search_text = models.TextField(help_text="Its id and name, in lower case.")
    available = models.BooleanField()
    published = models.BooleanField()
    gift_card = models.BooleanField()
    price = models.FloatField(null=True, help_text="The lowest available price, before `price_changes`.")
    regular_price = models.FloatField(null=True)
    currency = models.TextField()
    price_changes = models.JSONField(db_default=[], help_text="The scheduled starts and ends of sales.")
    created_time = models.BigIntegerField()
    brand = models.TextField()
    categories = models.JSONField()
    tags = models.JSONField()
    url = models.TextField()
    image_url = models.TextField()
    attributes = models.JSONField()
    description = models.TextField()

    across_clients: ClassVar[models.Manager[Self]] = ActiveProductManager()

    class Meta:
        default_related_name = "products"
        constraints = [models.UniqueConstraint(fields=["client", "product_id"], name="one_product_per_id")]
        indexes = [
            models.Index(fields=["client", "purchase_count"], name="products_by_purchases"),
            models.Index(fields=["client", "revision"], name="products_by_revision"),
            models.Index(fields=["client", "search_text"], name="products_by_search"),
            models.Index(
                fields=["client", "purchase_count"],
                name="products_suspected_fees",
                condition=models.Q(suspected_fee_reason__gt=""),
            ),
        ]

    def __str__(self) -> str:
        return self.name or self.product_id

    @property
    def created_at(self) -> datetime | None:
        return from_microseconds(self.created_time)

    @property
    def current_price(self) -> Price:
        initial_price = Price(self.price, self.regular_price, self.currency)
        return get_price_at(initial_price, self.price_changes, get_current_time())[0]


class ProductAlias(ImportVersionedModel):
    """An id, SKU or title that occurs in one of the product's source records or references."""

    class Kind(models.IntegerChoices):
        """In descending order of precedence."""

        ID = 0, "Id"
        OTHER_ID = 1, "Other id"
        SKU = 2, "SKU"
        TITLE = 3, "Title"
        MENTION = 4, "Mention"  # does not identify the product, but may if the catalogue changes

    text = models.TextField()
    kind = models.SmallIntegerField(choices=Kind.choices)
    product = models.ForeignKey(Product, related_name="aliases", **UNCONSTRAINED_FOREIGN_KEY)

    class Meta:
        default_related_name = "product_aliases"
        verbose_name_plural = "product aliases"
        indexes = [
            models.Index(fields=["client", "text"], name="product_aliases_by_text"),
            models.Index(fields=["product"], name="aliases_by_product"),
        ]

    def __str__(self) -> str:
        return self.text


class ProductSourceRecord(ImportVersionedModel):
    """The timestamped values of one product or variant from one import or the API. See `catalogue.source_records`."""

    key = models.TextField()
    product = models.ForeignKey(Product, null=True, **UNCONSTRAINED_FOREIGN_KEY)
    identifiers = models.JSONField()
    details = models.JSONField()

    class Meta:
        default_related_name = "source_records"
        indexes = [
            models.Index(fields=["client", "key"], name="source_records_by_key"),
            models.Index(fields=["product"], name="source_records_by_product"),
        ]

    def __str__(self) -> str:
        return self.key


class ProductReference(ImportVersionedModel):
    """One combination of product id, SKU, title and name that interactions arrived with."""

    code = models.TextField(help_text="The product id of the interactions.")
    sku = models.TextField()
    title = models.TextField()
    name = models.TextField()
    merged_into = models.TextField(db_default="", help_text="The id of the product that a user merged it into.")
    product = models.ForeignKey(Product, null=True, **UNCONSTRAINED_FOREIGN_KEY)

    purchase_count = models.BigIntegerField(db_default=0)
    price = models.FloatField(null=True, help_text="The most common price of its purchase lines.")
    currency = models.TextField(db_default="")

    class Meta:
        default_related_name = "references"
        constraints = [
            models.UniqueConstraint(fields=["client", "code", "sku", "title", "name"], name="one_row_per_reference")
        ]
        indexes = [models.Index(fields=["product"], name="references_by_product")]

    def __str__(self) -> str:
        return self.code or self.sku or self.title

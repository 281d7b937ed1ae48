"""Interactions, and the records of the orders that they belong to."""

from typing import ClassVar, Self

from django.db import models
from django.db.models import F, Q

from comordo.shop.models.imports import UNCONSTRAINED_FOREIGN_KEY, CommittedManager, ImportVersionedModel, ModelType
from comordo.shop.models.products import ProductReference


class VisibleInteractionManager(CommittedManager[ModelType]):
    """Also excludes the interactions that a committed import has replaced or cancelled."""

    def get_queryset(self) -> models.QuerySet[ModelType]:
        committed_import_id = F("client__dataset_state__committed_import_id")
        return super().get_queryset().filter(Q(delete_import_id=None) | Q(delete_import_id__gt=committed_import_id))


class Order(ImportVersionedModel):
    """One record of an order: a name and an identity that it arrived with. Its lines are indexed by that identity."""

    class Evidence(models.IntegerChoices):
        """The source of the record's purchase time, in ascending order of reliability."""

        NONE = 0  # a return or a cancellation named the order
        ANALYTICS = 1  # a browser reported it, possibly long after the purchase
        RECEIVED = 2  # the API received it without a timestamp, at `time`
        STATED = 3  # the shop stated `time`, which is 0 in a file without dates

    name = models.TextField()
    canonical_order_id = models.BigIntegerField(null=True, help_text="The order's first row, unless this is it.")
    merged_key = models.BigIntegerField(null=True, help_text="The first row of an order that proved to be this one.")
    identity_id = models.BigIntegerField(help_text="0 for a guest.")
    evidence = models.SmallIntegerField(choices=Evidence.choices, db_default=Evidence.NONE.value)
    time = models.BigIntegerField(db_default=0)
    confirmed_time = models.BigIntegerField(help_text="A time at which the order is known to have been valid.")
    cancelled_time = models.BigIntegerField(help_text="A time by which it had been cancelled.")

    class Meta:
        default_related_name = "orders"
        indexes = [
            models.Index(fields=["client", "name"], name="orders_by_name"),
            models.Index(
                fields=["canonical_order_id"],
                name="orders_by_canonical_order",
                condition=Q(canonical_order_id__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return self.name


class Interaction(ImportVersionedModel):
    """One version of an event: a view, click, cart addition, order line, return or rating."""

    class Type(models.IntegerChoices):
        """In the order of readers.tables.EVENT_TYPES."""

        VIEW = 0
        CLICK = 1
        CART = 2
        PURCHASE = 3
        RETURN = 4
        RATING = 5

    type = models.SmallIntegerField(choices=Type.choices)
    identity_id = models.BigIntegerField(help_text="0 for a guest. A return has the identity of its purchase.")
    stated_identity_id = models.BigIntegerField(null=True, help_text="A return's own, if its purchase has another.")
    reference = models.ForeignKey(ProductReference, **UNCONSTRAINED_FOREIGN_KEY)
    order_key = models.BigIntegerField(help_text="The first row of its order; 0 if it has none.")
    time = models.BigIntegerField()
    quantity = models.FloatField()
    price = models.FloatField(null=True, help_text="The revenue per unit.")
    list_price = models.FloatField(null=True, help_text="The unit price that shoppers saw, if it differs.")
    has_inherited_price = models.BooleanField(
        null=True, help_text="A return's price follows from its purchase, and `list_price` has the stated one."
    )
    is_analytics = models.BooleanField(null=True, help_text="Set on a purchase or return that a browser reported.")
    currency = models.TextField(null=True)  # noqa: DJ001
    value = models.FloatField(null=True)
    event_id = models.TextField(null=True)  # noqa: DJ001
    recommendation_id = models.TextField(null=True)  # noqa: DJ001
    as_of = models.BigIntegerField(help_text="When its file was exported, or its batch posted.")
    delete_import_id = models.BigIntegerField(
        null=True, help_text="The import that replaced or cancelled it; 0 if it is a removal."
    )

    across_clients: ClassVar[models.Manager[Self]] = VisibleInteractionManager()

    class Meta:
        default_related_name = "interactions"
        indexes = [
            models.Index(fields=["client", "identity_id", "order_key", "time"], name="interactions_by_identity"),
            models.Index(
                fields=["client", "identity_id", "order_key"], name="returns_by_identity", condition=Q(type=4)
            ),
            models.Index(
                fields=["client", "event_id"], name="interactions_by_event", condition=Q(event_id__isnull=False)
            ),
            models.Index(
                fields=["client", "time", "identity_id"],
                name="interactions_attributable",
                condition=Q(recommendation_id__isnull=False),
            ),
            models.Index(
                fields=["delete_import_id"], name="interactions_removed", condition=Q(delete_import_id__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return f"{self.get_type_display()} {self.pk}"

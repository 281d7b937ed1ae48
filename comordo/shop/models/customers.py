"""Customers, their identifiers (aliases), and the combinations of identifiers that events arrived with (identities)."""

from datetime import datetime

from django.db import models
from django.db.models import Q

from comordo.shop.models.imports import UNCONSTRAINED_FOREIGN_KEY, ImportVersionedModel
from comordo.shop.times import from_microseconds

NO_CUSTOMER = 0  # the customer of a placeholder alias, and of a guest's identity
ALIAS_COLUMNS = ("id_alias", "email_alias", "phone_alias", "visitor_alias")


class Customer(ImportVersionedModel):
    """One person. The row exists for as long as its primary alias has no parent."""

    customer_id = models.TextField(help_text="The strongest of its aliases.")
    is_visitor = models.BooleanField(db_default=False, help_text="It has no alias but a visitor id.")
    revision = models.BigIntegerField(db_default=0)

    interaction_count = models.BigIntegerField(db_default=0)
    order_count = models.BigIntegerField(db_default=0)
    spend = models.FloatField(db_default=0, help_text="Net of returns, in the shop's main currency.")
    last_purchase_time = models.BigIntegerField(db_default=0)

    class Meta:
        default_related_name = "customers"
        # A covering index for the customer list, so that a large offset does not read the skipped rows.
        indexes = [
            models.Index(
                fields=["client", "spend", "order_count", "id", "interaction_count", "insert_import_id"],
                name="customers_by_spend",
            )
        ]

    def __str__(self) -> str:
        return self.customer_id

    @property
    def last_purchase_at(self) -> datetime | None:
        return from_microseconds(self.last_purchase_time)


class CustomerAlias(ImportVersionedModel):
    """One identifier, and the customer that it resolves to."""

    class Kind(models.IntegerChoices):
        ID = 0, "Id"
        EMAIL = 1, "E-mail"
        VISITOR = 2, "Visitor"
        PHONE = 3, "Phone"  # a keyed digest
        ERASED = 9, "Erased"  # without its text, until the erasure job deletes the row

    text = models.TextField()
    kind = models.SmallIntegerField(choices=Kind.choices)
    customer = models.ForeignKey(Customer, related_name="aliases", **UNCONSTRAINED_FOREIGN_KEY)
    is_primary = models.BooleanField(db_default=False, help_text="Its customer is named after it.")
    last_public_event = models.BigIntegerField(null=True, help_text="Set while only the public key has reported it.")

    class Meta:
        default_related_name = "customer_aliases"
        verbose_name_plural = "customer aliases"
        constraints = [models.UniqueConstraint(fields=["client", "text", "kind"], name="one_customer_per_alias")]
        indexes = [
            models.Index(fields=["customer"], name="aliases_by_customer"),
            models.Index(
                fields=["last_public_event"],
                name="expiring_visitors",
                condition=Q(last_public_event__isnull=False, is_primary=True),
            ),
        ]

    def __str__(self) -> str:
        return self.text


class CustomerIdentity(ImportVersionedModel):
    """A combination of aliases that events arrived with, and the customer that those events belong to."""

    id_alias = models.BigIntegerField(null=True)
    email_alias = models.BigIntegerField(null=True)
    phone_alias = models.BigIntegerField(null=True)
    visitor_alias = models.BigIntegerField(null=True)
    first_seen = models.BigIntegerField(help_text="The time of its earliest event when the row was written.")
    customer = models.ForeignKey(Customer, related_name="identities", **UNCONSTRAINED_FOREIGN_KEY)

    class Meta:
        default_related_name = "customer_identities"
        verbose_name_plural = "customer identities"
        indexes = [
            models.Index(fields=["customer"], name="identities_by_customer"),
            *(
                models.Index(fields=[name], name=f"identities_by_{name}", condition=Q(**{f"{name}__isnull": False}))
                for name in ALIAS_COLUMNS
            ),
        ]

    def __str__(self) -> str:
        return f"Identity {self.pk}"


class CustomerAttributes(ImportVersionedModel):
    """The columns that the user mapped as attributes. Values with a later `as_of` override earlier ones."""

    identity_id = models.BigIntegerField()
    attributes = models.JSONField()
    as_of = models.BigIntegerField()

    class Meta:
        default_related_name = "customer_attributes"
        verbose_name_plural = "customer attributes"
        indexes = [models.Index(fields=["identity_id"], name="attributes_by_identity")]

    def __str__(self) -> str:
        return f"Attributes of identity {self.identity_id}"

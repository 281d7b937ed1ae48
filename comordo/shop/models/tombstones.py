"""The records that prevent erased customers from being imported again."""

from django.db import models

from comordo.clients.models import ClientOwned


class ErasureTombstone(ClientOwned):
    """The keyed digest of an erased customer's alias or order name. It matches the text without revealing it."""

    digest = models.CharField(max_length=32)
    time = models.BigIntegerField(help_text="When it was last erased.")
    is_pending = models.BooleanField(default=True, help_text="The erasure's job has yet to finish.")
    event_times = models.JSONField(null=True, help_text="An order's times, or those of an alias's latest events.")
    had_shop_id = models.BooleanField(db_default=False, help_text="The customer had an id besides this alias.")
    last_alias_id = models.BigIntegerField(null=True, help_text="If an import was under way, the newest alias by then.")

    class Meta:
        default_related_name = "erasure_tombstones"
        constraints = [models.UniqueConstraint(fields=["client", "digest"], name="one_erasure_per_digest")]
        indexes = [models.Index(fields=["is_pending"], name="erasures_pending", condition=models.Q(is_pending=True))]

    def __str__(self) -> str:
        return self.digest

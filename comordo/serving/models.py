"""Placements, shop-wide serving settings and the candidate cache."""

from django.db import models

from comordo.clients.models import Client, ClientOwned


class Kind(models.TextChoices):
    """The kind of list that a placement shows."""

    FOR_YOU = "for-you", "For you"
    RELATED = "related", "Related products"
    BOUGHT_TOGETHER = "bought-together", "Bought together"
    CART = "cart", "Goes with the cart"
    BUY_AGAIN = "buy-again", "Buy again"
    POPULAR = "popular", "Best-sellers"
    TRENDING = "trending", "Trending"
    NEW = "new", "New products"


class Placement(ClientOwned):
    """A named recommendation list in the shop. Read and write its settings through `comordo.serving.placements`."""

    name = models.SlugField(db_index=False)
    kind = models.CharField(max_length=16, choices=Kind.choices)
    length = models.PositiveSmallIntegerField()
    fallbacks = models.JSONField()
    algorithm = models.CharField(max_length=32, blank=True, help_text="Empty for the live model.")
    rules = models.JSONField()

    class Meta:
        default_related_name = "placements"
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["client", "name"], name="one_placement_per_name")]

    def __str__(self) -> str:
        return self.name


class ServingSettings(ClientOwned):
    """The rules and reason templates that apply to all of a client's placements."""

    client = models.OneToOneField(Client, on_delete=models.CASCADE, related_name="serving_settings")
    rules = models.JSONField(default=list)
    reason_templates = models.JSONField(default=dict, help_text="Overrides of the default templates, by reason.")

    class Meta:
        verbose_name_plural = "serving settings"

    def __str__(self) -> str:
        return f"Serving settings of {self.client}"


class CandidateCacheEntry(ClientOwned):
    """The candidates that a model version precomputed for one history, before rules and stock apply."""

    class Scope(models.IntegerChoices):
        """What `entity_key` identifies: a customer, an item, or nothing."""

        PERSONAL = 0
        RELATED = 1
        GENERAL = 2

    client = models.ForeignKey(Client, on_delete=models.CASCADE, db_index=False)
    version = models.ForeignKey("training.ModelVersion", on_delete=models.CASCADE, db_index=False)
    scope = models.SmallIntegerField(choices=Scope.choices)
    entity_key = models.BigIntegerField(
        help_text="The customer's primary key, or the item's index; 0 for the general list."
    )
    revision = models.BigIntegerField(help_text="The revision of the customer's history that it was made from.")
    candidates = models.BinaryField()
    consumed_items = models.BinaryField(
        db_default=b"", help_text="The items that the customer has bought or rated, as int32."
    )

    class Meta:
        default_related_name = "candidate_cache_entries"
        verbose_name_plural = "candidate cache entries"
        constraints = [
            models.UniqueConstraint(fields=["version", "scope", "entity_key"], name="one_cache_entry_per_entity")
        ]

    def __str__(self) -> str:
        return f"{self.get_scope_display()} list {self.entity_key}"

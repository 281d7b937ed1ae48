"""Daily metrics, attribution state and experiments."""

from datetime import date
from functools import cached_property

from django.db import models
from django.db.models import Q

from comordo.clients.models import Client, ClientOwned
from comordo.serving.placements import PlacementSettings

DEFAULT_WINDOW_DAYS = 7
ALL_PLACEMENTS = ""
MONEY_UNITS = 10_000  # per currency unit. Integers can be added and subtracted again without rounding drift.
HAS_ENGAGEMENT = Q(click_count__gt=0) | Q(order_count__gt=0)


class AttributionState(ClientOwned):
    """A client's attribution window and roll-up checkpoint."""

    client = models.OneToOneField(Client, on_delete=models.CASCADE, related_name="attribution_state")
    window_days = models.PositiveSmallIntegerField(default=DEFAULT_WINDOW_DAYS)
    first_mutable_date = models.DateField(default=date(1970, 1, 2), help_text="Metrics of earlier days are final.")
    settings_fingerprint = models.TextField(default="", help_text="The settings that attribution depends on.")
    settings_version = models.BigIntegerField(default=0, help_text="Incremented when the fingerprint changes.")
    dataset_revision = models.BigIntegerField(default=-1, help_text="As of the last complete roll-up.")
    row_count = models.BigIntegerField(default=0, help_text="Attributions and assignments at the last roll-up.")
    simulated_until = models.DateField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Attribution state of {self.client}"


class DailyMetrics(ClientOwned):
    """One day's metrics. An order counts once for each placement and product, so `order_count` is not additive there.

    Each currency has its own row. All metrics except `revenue` are additive across currencies.
    """

    client = models.ForeignKey(Client, on_delete=models.CASCADE, db_index=False)
    day = models.DateField(help_text="In the shop's time zone.")
    placement = models.CharField(max_length=50, blank=True)
    currency = models.TextField(blank=True, default="", help_text="Empty for the client's default currency.")
    impression_count = models.BigIntegerField(default=0)
    click_count = models.BigIntegerField(default=0)
    order_count = models.BigIntegerField(default=0)
    revenue = models.BigIntegerField(default=0)  # multiplied by MONEY_UNITS
    unpriced_count = models.BigIntegerField(default=0, help_text="Credited purchases with no price.")
    priced_count = models.BigIntegerField(default=0, help_text="Credited purchases with a price in `currency`.")

    class Meta:
        abstract = True


class DailyPlacementMetrics(DailyMetrics):
    """One day's metrics of one placement, or the total if `placement` is `ALL_PLACEMENTS`."""

    class Meta:
        default_related_name = "placement_metrics"
        verbose_name_plural = "daily placement metrics"
        constraints = [
            models.UniqueConstraint(fields=["client", "day", "placement", "currency"], name="unique_placement_metrics")
        ]

    def __str__(self) -> str:
        return f"{self.placement or 'All placements'} on {self.day}"


class DailyProductMetrics(DailyMetrics):
    """One day's metrics of one product in one placement."""

    product = models.BigIntegerField()

    class Meta:
        default_related_name = "product_metrics"
        verbose_name_plural = "daily product metrics"
        constraints = [
            models.UniqueConstraint(
                fields=["client", "day", "product", "placement", "currency"], name="unique_product_metrics"
            )
        ]
        indexes = [models.Index(fields=["client", "day"], condition=HAS_ENGAGEMENT, name="engaged_product_metrics")]

    def __str__(self) -> str:
        return f"Product {self.product} in {self.placement} on {self.day}"


class CustomerAttribution(ClientOwned):
    """One customer's contribution to the daily metrics, stored so that it can be subtracted when it is outdated."""

    client = models.ForeignKey(Client, on_delete=models.CASCADE, db_index=False)
    customer = models.BigIntegerField(help_text="0 for all guests.")
    source_version = models.BigIntegerField(help_text="Of the customer's history; -1 forces recomputation.")
    metric_deltas = models.JSONField()  # an array for each MetricDelta, in field order

    class Meta:
        default_related_name = "customer_attributions"
        constraints = [models.UniqueConstraint(fields=["client", "customer"], name="unique_customer_attribution")]

    def __str__(self) -> str:
        return f"Attribution of customer {self.customer}"


class ListClaim(ClientOwned):
    """The first sender of a recommendation id with a public key: as visitor, as customer, or in one product's click."""

    client = models.ForeignKey(Client, on_delete=models.CASCADE, db_index=False)
    list_digest = models.CharField(max_length=24)
    subject = models.CharField(max_length=32, help_text="`visitor`, `customer`, or `click:` and a product's key.")
    owner = models.CharField(max_length=24, blank=True, help_text="A digest of the identifier; empty for a guest.")
    day = models.DateField()

    class Meta:
        default_related_name = "list_claims"
        constraints = [models.UniqueConstraint(fields=["client", "list_digest", "subject"], name="unique_list_claim")]
        indexes = [models.Index(fields=["client", "day"], name="list_claims_by_day")]

    def __str__(self) -> str:
        return f"List claim {self.pk}"


class Experiment(ClientOwned):
    """An A/B test of a placement's settings (the control, variant 0) against a treatment (variant 1).

    Pages and the API call the variants "original" and "challenger".
    """

    class Goal(models.TextChoices):
        REVENUE = "revenue", "Revenue per customer"
        CONVERSION = "conversion", "Share of customers who buy"

    placement = models.CharField(max_length=50)
    title = models.CharField(max_length=100, help_text="The treatment's display name.")
    control = models.JSONField(help_text="The placement's settings at the start.")
    treatment = models.JSONField()
    treatment_percent = models.PositiveSmallIntegerField(help_text="Of customers assigned to the treatment.")
    goal = models.CharField(max_length=10, choices=Goal.choices)
    currency = models.TextField(blank=True, default="", help_text="Of its revenue. Empty for the client's default.")
    salt = models.CharField(max_length=32)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, blank=True)
    adopted = models.BooleanField(default=False)
    is_finalized = models.BooleanField(default=False, help_text="Its assignments are deleted and its statistics fixed.")
    simulated = models.BooleanField(default=False)
    needs_refresh = models.BooleanField(default=False, help_text="Its assignments changed after the last roll-up.")
    daily_statistics = models.JSONField(default=dict, help_text="Each variant's cumulative statistics, by ISO date.")

    class Meta:
        default_related_name = "experiments"
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["client", "placement"], condition=Q(ended_at=None), name="one_experiment_per_placement"
            )
        ]

    def __str__(self) -> str:
        return f"{self.title} in {self.placement}"

    @cached_property
    def treatment_settings(self) -> PlacementSettings:
        return PlacementSettings.model_validate(self.treatment)


class ExperimentAssignment(ClientOwned):
    """The variant served to one customer or visitor identifier, and the outcome since its first exposure."""

    client = models.ForeignKey(Client, on_delete=models.CASCADE, db_index=False)
    experiment = models.ForeignKey(Experiment, on_delete=models.CASCADE, db_index=False)
    identifier = models.TextField()
    identifier_kind = models.SmallIntegerField(help_text="As in CustomerAlias.kind.")
    variant = models.SmallIntegerField()
    exposure_time = models.BigIntegerField()  # in microseconds

    customer = models.BigIntegerField(db_default=0, help_text="0 while no customer has the identifier.")
    source_version = models.BigIntegerField(db_default=0, help_text="As in CustomerAttribution.")
    is_counted = models.BooleanField(db_default=True, help_text="False if the customer has an earlier assignment.")
    has_purchased = models.BooleanField(db_default=False)
    revenue = models.FloatField(db_default=0)

    class Meta:
        default_related_name = "experiment_assignments"
        constraints = [
            models.UniqueConstraint(
                fields=["experiment", "identifier", "identifier_kind"], name="unique_experiment_assignment"
            )
        ]
        indexes = [models.Index(fields=["experiment", "customer"], name="assignments_by_customer")]

    def __str__(self) -> str:
        return f"Experiment assignment {self.pk}"

"""Stored data analyses, personas and daily sales."""

from django.db import models

from comordo.clients.models import Client, ClientOwned

MIN_CLUSTERS, MAX_CLUSTERS = 2, 30


class Analysis(ClientOwned):
    """The result of an analysis job. It is saved with `is_current` false, and then replaces the current one."""

    is_current = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    event_count = models.PositiveBigIntegerField(help_text="Purchases and ratings analysed.")
    cluster_count = models.PositiveSmallIntegerField()
    is_cluster_count_manual = models.BooleanField(
        help_text="The number of clusters was chosen by someone, not suggested."
    )
    customer_count = models.PositiveIntegerField(help_text="Those who bought or rated something.")
    revenue = models.FloatField(help_text="From those customers.")
    currency = models.CharField(max_length=3, blank=True)
    # The serialized dataclasses of recommender.analysis.results.
    counts = models.JSONField()
    compactness = models.JSONField()
    connectivity = models.JSONField()

    class Meta:
        default_related_name = "analyses"
        verbose_name_plural = "analyses"
        constraints = [
            models.UniqueConstraint(fields=["client"], condition=models.Q(is_current=True), name="one_current_analysis")
        ]

    def __str__(self) -> str:
        return f"Analysis of {self.created_at:%Y-%m-%d}"

    @property
    def manual_cluster_count(self) -> int | None:
        """The number of clusters that a user requested, or None if it was selected automatically."""
        return self.cluster_count if self.is_cluster_count_manual else None


class Persona(ClientOwned):
    """A cluster of customers with similar purchases."""

    analysis = models.ForeignKey(Analysis, on_delete=models.CASCADE)
    suggested_name = models.CharField(max_length=60)
    custom_name = models.CharField(max_length=60, blank=True)
    size = models.PositiveIntegerField()
    revenue = models.FloatField()
    products_bought = models.PositiveIntegerField(help_text="Different products, summed over its customers.")
    products = models.JSONField(help_text="The most distinctive, as [product, buyers, lift].")
    categories = models.JSONField(help_text="The most distinctive, as [name, lift].")

    class Meta:
        default_related_name = "personas"
        ordering = ["-size", "pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return self.custom_name or self.suggested_name


class PersonaMemberChunk(ClientOwned):
    """A range of a persona's customers, packed so that a million customers take about a thousand rows."""

    persona = models.ForeignKey(Persona, on_delete=models.CASCADE)
    min_customer_pk = models.BigIntegerField()
    max_customer_pk = models.BigIntegerField()
    packed_pks = models.BinaryField(help_text="Sorted customer primary keys, as little-endian int64.")

    class Meta:
        default_related_name = "persona_member_chunks"
        indexes = [
            models.Index(fields=["client", "min_customer_pk", "max_customer_pk"], name="member_chunks_by_customer")
        ]

    def __str__(self) -> str:
        return f"Customers {self.min_customer_pk} to {self.max_customer_pk}"


class SalesHistory(ClientOwned):
    """Daily sales, as the latest analysis job aggregated them. `comordo.insights.sales` reads it."""

    is_current = models.BooleanField(default=False)
    revision = models.BigIntegerField(help_text="The dataset revision that was aggregated.")
    currency = models.CharField(max_length=3, blank=True)
    days = models.BinaryField(help_text="The shop's totals, as `sales.DAILY_SALES_DTYPE`.")

    class Meta:
        default_related_name = "sales_histories"
        verbose_name_plural = "sales histories"

    def __str__(self) -> str:
        return f"Sales of {self.client}"


class ProductSales(ClientOwned):
    """The packed daily sales of the products from `min_product_pk` to `max_product_pk`."""

    history = models.ForeignKey(SalesHistory, on_delete=models.CASCADE)
    min_product_pk = models.BigIntegerField()
    max_product_pk = models.BigIntegerField()
    packed_days = models.BinaryField(help_text="An array of `sales.DAILY_SALES_DTYPE`.")

    class Meta:
        default_related_name = "product_sales"
        verbose_name_plural = "product sales"
        indexes = [
            models.Index(fields=["history", "min_product_pk", "max_product_pk"], name="product_sales_by_product")
        ]

    def __str__(self) -> str:
        return f"Sales of products {self.min_product_pk} to {self.max_product_pk}"


def get_current_analysis(client: Client) -> Analysis | None:
    """Return the current analysis of `client`, with its large JSON fields deferred."""
    return client.analyses.filter(is_current=True).defer("counts", "compactness", "connectivity").first()

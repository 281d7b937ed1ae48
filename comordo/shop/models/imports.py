"""The state of a client's dataset, its imports, and the base class of rows that are versioned by import."""

from typing import Any, ClassVar, Self, TypeVar

from django.conf import settings
from django.db import models
from django.db.models import F

from comordo.clients.models import Client, ClientOwned

ModelType = TypeVar("ModelType", bound=models.Model)

# Foreign keys between the large tables have no constraint and no automatic index, which would slow imports down.
UNCONSTRAINED_FOREIGN_KEY: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False, "db_index": False}


class DatasetState(ClientOwned):
    """The version counters and aggregates of one client's data. The first write creates the row."""

    client = models.OneToOneField(Client, on_delete=models.CASCADE, related_name="dataset_state")
    committed_import_id = models.BigIntegerField(default=0, help_text="The latest import whose rows are visible.")
    revision = models.BigIntegerField(default=0, help_text="Incremented by every change.")
    history_version = models.BigIntegerField(
        default=0, help_text="Incremented when any customer's history may have changed."
    )
    catalogue_revision = models.BigIntegerField(default=0, help_text="Incremented when a product changes.")
    has_full_catalogue = models.BooleanField(
        default=False, help_text="Products outside the catalogue are not for sale."
    )
    product_count = models.BigIntegerField(default=0)
    totals = models.JSONField(default=dict)
    dirty_count = models.IntegerField(default=0, help_text="The number of changes that the aggregates may lack.")
    last_gross_import_id = models.BigIntegerField(default=0, help_text="Imports up to this one stored gross amounts.")
    public_event_day = models.IntegerField(default=0, help_text="The UTC day of `public_event_count`, since 1970.")
    public_event_count = models.BigIntegerField(default=0)
    needs_deduplication = models.BooleanField(
        default=False, help_text="Products or customers were merged outside an import."
    )

    def __str__(self) -> str:
        return f"Dataset state of {self.client}"

    def as_queryset(self) -> "models.QuerySet[DatasetState]":
        """Return a queryset of only this row, for updates that leave the other columns unchanged."""
        return DatasetState.across_clients.filter(pk=self.pk)


class CommittedManager(models.Manager[ModelType]):
    """Excludes the rows of unfinished, failed and undone imports."""

    def get_queryset(self) -> models.QuerySet[ModelType]:
        return super().get_queryset().filter(insert_import_id__lte=F("client__dataset_state__committed_import_id"))


class ImportVersionedModel(ClientOwned):
    """A row that is visible only while the import that inserted it is committed."""

    client = models.ForeignKey(Client, on_delete=models.CASCADE, db_index=False)
    insert_import_id = models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")

    across_clients: ClassVar[models.Manager[Self]] = CommittedManager()

    class Meta:
        abstract = True


class Import(ClientOwned):
    """One attempt to load files, and its report."""

    class Status(models.TextChoices):
        LOADING = "loading"  # also the status of an import whose process was killed
        DONE = "done"
        UNDONE = "undone"

    title = models.CharField(max_length=200)
    status = models.CharField(max_length=7, choices=Status.choices, default=Status.LOADING)
    job = models.OneToOneField("jobs.Job", null=True, blank=True, on_delete=models.SET_NULL, related_name="file_import")
    report = models.JSONField(default=dict)
    has_catalogue = models.BooleanField(default=False)
    is_complete = models.BooleanField(default=False, help_text="Its catalogue was marked as complete.")
    has_full_catalogue = models.BooleanField(default=False, help_text="The dataset state's value after this import.")
    file_digests = models.JSONField(default=list, help_text="Of its files whose sales nothing else identifies.")
    previous_import_id = models.BigIntegerField(default=0, help_text="The committed import before this one.")
    is_purged = models.BooleanField(default=False, help_text="The rows that it left invisible have been deleted.")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.SET_NULL)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_related_name = "imports"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title

    @property
    def can_undo(self) -> bool:
        """Whether the row versions that this import replaced still exist. The next import purges them."""
        return self.status == self.Status.DONE and not self.is_purged


class RejectedRow(ClientOwned):
    """The file, line and reason of a row that an import rejected. None of its cells are stored."""

    source = models.ForeignKey(Import, on_delete=models.CASCADE)
    file = models.TextField()
    line = models.BigIntegerField(null=True)
    reason = models.TextField()

    class Meta:
        default_related_name = "rejected_rows"

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


class SavedOptions(ClientOwned):
    """The reader options, such as the column mapping, that the client last used for files with one set of columns."""

    layout = models.CharField(max_length=64, help_text="A digest of the column names.")
    reader = models.CharField(max_length=64)
    options = models.JSONField()

    class Meta:
        default_related_name = "saved_options"
        verbose_name_plural = "saved options"
        constraints = [models.UniqueConstraint(fields=["client", "layout"], name="one_mapping_per_layout")]

    def __str__(self) -> str:
        return f"{self.reader} options of {self.client}"

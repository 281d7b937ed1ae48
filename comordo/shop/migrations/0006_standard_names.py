"""Renames tables, columns, indexes and the keys of `DatasetState.totals`. No table is copied.

SQLite cannot rename an index, so there the five in `RENAMED_INDEXES` are built again. The only one on the interactions
is a partial index.
"""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.db.models import Q

RENAMED_MODELS = {
    "Erased": "ErasureTombstone",
    "Ledger": "DatasetState",
    "Listing": "ProductSourceRecord",
    "Reference": "ProductReference",
}
VERSIONED_MODELS = (
    *("customer", "customeralias", "customerattributes", "customeridentity", "interaction", "order"),
    *("product", "productalias", "productreference", "productsourcerecord"),
)
RENAMED_FIELDS = {
    "customer": {"interactions": "interaction_count", "orders": "order_count", "last_purchase": "last_purchase_time"},
    "datasetstate": {
        "horizon": "committed_import_id",
        "generation": "history_version",
        "full_catalogue": "has_full_catalogue",
        "products": "product_count",
        "stale": "dirty_count",
        "last_gross_import": "last_gross_import_id",
        "may_have_doubles": "needs_deduplication",
    },
    "erasuretombstone": {"pending": "is_pending", "last_alias": "last_alias_id"},
    "import": {
        "complete": "is_complete",
        "full_catalogue": "has_full_catalogue",
        "previous": "previous_import_id",
        "swept": "is_purged",
    },
    "interaction": {"basket": "order_key", "until": "delete_import_id"},
    "order": {"first": "canonical_order_id", "confirmed": "confirmed_time", "cancelled": "cancelled_time"},
    "product": {
        "retired": "is_retired",
        "listed": "is_listed",
        "buyers": "buyer_count",
        "purchases": "purchase_count",
        "units": "unit_count",
        "suspicion": "suspected_fee_reason",
        "search": "search_text",
        "created": "created_time",
    },
    "productreference": {"purchases": "purchase_count"},
    "productsourcerecord": {"names": "identifiers"},
}
COLUMNS = [
    *((model, "since", "insert_import_id") for model in VERSIONED_MODELS),
    *((model, *names) for model, new_names in RENAMED_FIELDS.items() for names in new_names.items()),
]
RENAME_COLUMN = 'ALTER TABLE shop_{} RENAME COLUMN "{}" TO "{}"'
# (model, index, fields, condition) of each index that contains a renamed column.
REDEFINED_INDEXES = [
    (
        "customer",
        "customers_by_spend",
        ["client", "spend", "order_count", "id", "interaction_count", "insert_import_id"],
        None,
    ),
    ("erasuretombstone", "erasures_pending", ["is_pending"], Q(is_pending=True)),
    ("interaction", "interactions_by_identity", ["client", "identity_id", "order_key", "time"], None),
    ("interaction", "returns_by_identity", ["client", "identity_id", "order_key"], Q(type=4)),
    ("interaction", "interactions_removed", ["delete_import_id"], Q(delete_import_id__isnull=False)),
    ("order", "orders_by_first", ["canonical_order_id"], Q(canonical_order_id__isnull=False)),
    ("product", "products_by_purchases", ["client", "purchase_count"], None),
    ("product", "products_by_search", ["client", "search_text"], None),
    ("product", "suspects", ["client", "purchase_count"], Q(suspected_fee_reason__gt="")),
]
RENAMED_INDEXES = [
    ("interaction", "interactions_echoing", "interactions_attributable"),
    ("order", "orders_by_first", "orders_by_canonical_order"),
    ("product", "suspects", "products_suspected_fees"),
    ("productsourcerecord", "listings_by_key", "source_records_by_key"),
    ("productsourcerecord", "listings_by_product", "source_records_by_product"),
]
RENAMED_JSON_KEYS = {"first": "first_event_time", "last": "last_event_time", "guests": "guest_rows"}


class RenameModelInPlace(migrations.RenameModel):
    """Renames a model that no foreign key constraint refers to.

    RenameModel also alters each field that refers to the model, for which SQLite would copy all interactions.
    """

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        new_model = to_state.apps.get_model(app_label, self.new_name)
        old_table = from_state.apps.get_model(app_label, self.old_name)._meta.db_table
        schema_editor.alter_db_table(new_model, old_table, new_model._meta.db_table)


class BatchedOperations(migrations.SeparateDatabaseAndState):
    """Renders the models once after all state operations. Rendering them after each one takes several seconds."""

    def state_forwards(self, app_label: str, state: Any) -> None:
        vars(state).pop("apps", None)  # a cached property
        super().state_forwards(app_label, state)


def rename_totals_keys(apps: Any, new_keys: dict[str, str]) -> None:
    """Replace each key of `new_keys` by its value, in `DatasetState.totals` and in its nested `counts`."""

    def rename_keys(values: dict[str, Any]) -> dict[str, Any]:
        return {
            new_keys.get(key, key): rename_keys(value) if key == "counts" else value for key, value in values.items()
        }

    states = apps.get_model("shop", "DatasetState")._base_manager
    for pk, totals in list(states.values_list("pk", "totals")):
        states.filter(pk=pk).update(totals=rename_keys(totals))


def upgrade_totals(apps: Any, schema_editor: Any) -> None:
    rename_totals_keys(apps, RENAMED_JSON_KEYS)


def downgrade_totals(apps: Any, schema_editor: Any) -> None:
    rename_totals_keys(apps, {new_key: old_key for old_key, new_key in RENAMED_JSON_KEYS.items()})


class Migration(migrations.Migration):
    dependencies = [("shop", "0005_remove_customer_links")]

    operations = [
        *(RenameModelInPlace(old_name, new_name) for old_name, new_name in RENAMED_MODELS.items()),
        BatchedOperations(
            database_operations=[
                migrations.RunSQL(
                    sql=[RENAME_COLUMN.format(model, old_name, new_name) for model, old_name, new_name in COLUMNS],
                    reverse_sql=[
                        RENAME_COLUMN.format(model, new_name, old_name) for model, old_name, new_name in COLUMNS
                    ],
                )
            ],
            state_operations=[
                *(migrations.RenameField(model, old_name, new_name) for model, old_name, new_name in COLUMNS),
                # Both databases update an index when its column is renamed, but Django's migration state does not.
                *(migrations.RemoveIndex(model, name) for model, name, _, _ in REDEFINED_INDEXES),
                *(
                    migrations.AddIndex(model, models.Index(fields=fields, name=name, condition=condition))
                    for model, name, fields, condition in REDEFINED_INDEXES
                ),
                # Related names and help texts.
                migrations.AlterModelOptions("erasuretombstone", {"default_related_name": "erasure_tombstones"}),
                migrations.AlterModelOptions("productsourcerecord", {"default_related_name": "source_records"}),
                migrations.AlterField(
                    "customer",
                    "spend",
                    models.FloatField(db_default=0, help_text="Net of returns, in the shop's main currency."),
                ),
                migrations.AlterField(
                    "datasetstate",
                    "catalogue_revision",
                    models.BigIntegerField(default=0, help_text="Incremented when a product changes."),
                ),
                migrations.AlterField(
                    "datasetstate",
                    "client",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="dataset_state", to="clients.client"
                    ),
                ),
                migrations.AlterField(
                    "datasetstate",
                    "committed_import_id",
                    models.BigIntegerField(default=0, help_text="The latest import whose rows are visible."),
                ),
                migrations.AlterField(
                    "datasetstate",
                    "dirty_count",
                    models.IntegerField(default=0, help_text="The number of changes that the aggregates may lack."),
                ),
                migrations.AlterField(
                    "datasetstate",
                    "history_version",
                    models.BigIntegerField(
                        default=0, help_text="Incremented when any customer's history may have changed."
                    ),
                ),
                migrations.AlterField(
                    "datasetstate",
                    "needs_deduplication",
                    models.BooleanField(
                        default=False, help_text="Products or customers were merged outside an import."
                    ),
                ),
                migrations.AlterField(
                    "datasetstate",
                    "revision",
                    models.BigIntegerField(default=0, help_text="Incremented by every change."),
                ),
                migrations.AlterField(
                    "import",
                    "has_full_catalogue",
                    models.BooleanField(default=False, help_text="The dataset state's value after this import."),
                ),
                migrations.AlterField(
                    "import",
                    "is_purged",
                    models.BooleanField(default=False, help_text="The rows that it left invisible have been deleted."),
                ),
                migrations.AlterField(
                    "import",
                    "job",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="file_import",
                        to="jobs.job",
                    ),
                ),
                migrations.AlterField(
                    "import",
                    "previous_import_id",
                    models.BigIntegerField(default=0, help_text="The committed import before this one."),
                ),
                migrations.AlterField(
                    "order",
                    "confirmed_time",
                    models.BigIntegerField(help_text="A time at which the order is known to have been valid."),
                ),
                migrations.AlterField(
                    "product",
                    "is_retired",
                    models.BooleanField(db_default=False, help_text="It was merged into another product."),
                ),
                migrations.AlterField(
                    "product",
                    "never_recommend",
                    models.BooleanField(blank=True, help_text="Null until the owner has decided.", null=True),
                ),
                migrations.AlterField(
                    "productreference", "code", models.TextField(help_text="The product id of the interactions.")
                ),
                migrations.AlterField(
                    "productreference",
                    "merged_into",
                    models.TextField(db_default="", help_text="The id of the product that a user merged it into."),
                ),
                migrations.AlterField(
                    "productreference",
                    "price",
                    models.FloatField(help_text="The most common price of its purchase lines.", null=True),
                ),
            ],
        ),
        *(migrations.RenameIndex(model, new_name, old_name) for model, old_name, new_name in RENAMED_INDEXES),
        migrations.RunPython(upgrade_totals, downgrade_totals),
    ]

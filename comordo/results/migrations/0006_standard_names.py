"""Rename the models, columns, indexes and constraints of the results app. No stored value changes."""

import datetime

import django.db.models.deletion
from django.db import migrations, models

MODEL_NAMES = {
    "Account": "AttributionState",
    "DayTally": "DailyPlacementMetrics",
    "ProductTally": "DailyProductMetrics",
    "Trail": "CustomerAttribution",
    "Participant": "ExperimentAssignment",
}
METRIC_FIELD_NAMES = {
    "lists": "impression_count",
    "clicks": "click_count",
    "orders": "order_count",
    "unpriced": "unpriced_count",
    "priced": "priced_count",
}
FIELD_NAMES = {
    "attributionstate": {
        "open_from": "first_mutable_date",
        "basis": "settings_fingerprint",
        "epoch": "settings_version",
        "revision": "dataset_revision",
        "rows": "row_count",
    },
    "dailyplacementmetrics": METRIC_FIELD_NAMES,
    "dailyproductmetrics": METRIC_FIELD_NAMES,
    "customerattribution": {"stamp": "source_version", "entries": "metric_deltas"},
    "experiment": {
        "original": "control",
        "challenger": "treatment",
        "share": "treatment_percent",
        "looks": "daily_statistics",
        "final": "is_finalized",
        "pending": "needs_refresh",
    },
    "experimentassignment": {
        "text": "identifier",
        "kind": "identifier_kind",
        "entered": "exposure_time",
        "stamp": "source_version",
        "counted": "is_counted",
        "bought": "has_purchased",
    },
}


class Migration(migrations.Migration):
    dependencies = [("results", "0005_remove_return_checkpoint")]

    operations = [
        # Django cannot rename a constraint, and RenameField does not update an index's condition.
        migrations.RemoveConstraint("daytally", "one_tally_per_day"),
        migrations.RemoveConstraint("producttally", "one_tally_per_product"),
        migrations.RemoveConstraint("trail", "one_trail_per_customer"),
        migrations.RemoveConstraint("participant", "one_entry_per_name"),
        migrations.RemoveIndex("producttally", "noticed_products"),
        *(migrations.RenameModel(old_name, new_name) for old_name, new_name in MODEL_NAMES.items()),
        *(
            migrations.RenameField(model_name, old_name, new_name)
            for model_name, field_names in FIELD_NAMES.items()
            for old_name, new_name in field_names.items()
        ),
        migrations.RenameIndex("experimentassignment", "assignments_by_customer", old_name="participants_by_customer"),
        migrations.AlterModelOptions(
            "dailyplacementmetrics",
            {"default_related_name": "placement_metrics", "verbose_name_plural": "daily placement metrics"},
        ),
        migrations.AlterModelOptions(
            "dailyproductmetrics",
            {"default_related_name": "product_metrics", "verbose_name_plural": "daily product metrics"},
        ),
        migrations.AlterModelOptions("customerattribution", {"default_related_name": "customer_attributions"}),
        migrations.AlterModelOptions("experimentassignment", {"default_related_name": "experiment_assignments"}),
        migrations.AddConstraint(
            "dailyplacementmetrics",
            models.UniqueConstraint(fields=("client", "day", "placement", "currency"), name="unique_placement_metrics"),
        ),
        migrations.AddConstraint(
            "dailyproductmetrics",
            models.UniqueConstraint(
                fields=("client", "day", "product", "placement", "currency"), name="unique_product_metrics"
            ),
        ),
        migrations.AddConstraint(
            "customerattribution",
            models.UniqueConstraint(fields=("client", "customer"), name="unique_customer_attribution"),
        ),
        migrations.AddConstraint(
            "experimentassignment",
            models.UniqueConstraint(
                fields=("experiment", "identifier", "identifier_kind"), name="unique_experiment_assignment"
            ),
        ),
        migrations.AddIndex(
            "dailyproductmetrics",
            models.Index(
                fields=["client", "day"],
                condition=models.Q(("click_count__gt", 0), ("order_count__gt", 0), _connector="OR"),
                name="engaged_product_metrics",
            ),
        ),
        migrations.AlterField(
            model_name="attributionstate",
            name="client",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="attribution_state", to="clients.client"
            ),
        ),
        migrations.AlterField(
            model_name="attributionstate",
            name="dataset_revision",
            field=models.BigIntegerField(default=-1, help_text="As of the last complete roll-up."),
        ),
        migrations.AlterField(
            model_name="attributionstate",
            name="first_mutable_date",
            field=models.DateField(default=datetime.date(1970, 1, 2), help_text="Metrics of earlier days are final."),
        ),
        migrations.AlterField(
            model_name="attributionstate",
            name="row_count",
            field=models.BigIntegerField(default=0, help_text="Attributions and assignments at the last roll-up."),
        ),
        migrations.AlterField(
            model_name="attributionstate",
            name="settings_fingerprint",
            field=models.TextField(default="", help_text="The settings that attribution depends on."),
        ),
        migrations.AlterField(
            model_name="attributionstate",
            name="settings_version",
            field=models.BigIntegerField(default=0, help_text="Incremented when the fingerprint changes."),
        ),
        migrations.AlterField(
            model_name="customerattribution",
            name="source_version",
            field=models.BigIntegerField(help_text="Of the customer's history; -1 forces recomputation."),
        ),
        migrations.AlterField(
            model_name="experiment",
            name="daily_statistics",
            field=models.JSONField(default=dict, help_text="Each variant's cumulative statistics, by ISO date."),
        ),
        migrations.AlterField(
            model_name="experiment",
            name="is_finalized",
            field=models.BooleanField(default=False, help_text="Its assignments are deleted and its statistics fixed."),
        ),
        migrations.AlterField(
            model_name="experiment",
            name="needs_refresh",
            field=models.BooleanField(default=False, help_text="Its assignments changed after the last roll-up."),
        ),
        migrations.AlterField(
            model_name="experiment",
            name="title",
            field=models.CharField(help_text="The treatment's display name.", max_length=100),
        ),
        migrations.AlterField(
            model_name="experiment",
            name="treatment_percent",
            field=models.PositiveSmallIntegerField(help_text="Of customers assigned to the treatment."),
        ),
        migrations.AlterField(
            model_name="experimentassignment",
            name="customer",
            field=models.BigIntegerField(db_default=0, help_text="0 while no customer has the identifier."),
        ),
        migrations.AlterField(
            model_name="experimentassignment",
            name="identifier_kind",
            field=models.SmallIntegerField(help_text="As in CustomerAlias.kind."),
        ),
        migrations.AlterField(
            model_name="experimentassignment",
            name="is_counted",
            field=models.BooleanField(db_default=True, help_text="False if the customer has an earlier assignment."),
        ),
        migrations.AlterField(
            model_name="experimentassignment",
            name="source_version",
            field=models.BigIntegerField(db_default=0, help_text="As in CustomerAttribution."),
        ),
    ]

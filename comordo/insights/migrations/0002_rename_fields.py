"""Renames stored names of the insights app."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("insights", "0001_initial")]

    operations = [
        # RenameField does not update Meta.indexes, so the indexes on renamed columns are recreated.
        migrations.RemoveIndex("roster", "insights_ro_client__ff4c37_idx"),
        migrations.RemoveIndex("productsales", "insights_pr_history_f11d38_idx"),
        migrations.RenameField("analysis", "events", "event_count"),
        migrations.RenameField("analysis", "clusters", "cluster_count"),
        migrations.RenameField("analysis", "chosen", "is_cluster_count_manual"),
        migrations.RenameField("analysis", "customers", "customer_count"),
        migrations.RenameField("persona", "given_name", "custom_name"),
        migrations.RenameModel("Roster", "PersonaMemberChunk"),
        migrations.RenameField("personamemberchunk", "first", "min_customer_pk"),
        migrations.RenameField("personamemberchunk", "last", "max_customer_pk"),
        migrations.RenameField("personamemberchunk", "packed", "packed_pks"),
        migrations.RenameField("productsales", "first", "min_product_pk"),
        migrations.RenameField("productsales", "last", "max_product_pk"),
        migrations.RenameField("productsales", "packed", "packed_days"),
        migrations.AlterModelOptions("personamemberchunk", {"default_related_name": "persona_member_chunks"}),
        migrations.AlterField(
            "analysis", "event_count", models.PositiveBigIntegerField(help_text="Purchases and ratings analysed.")
        ),
        migrations.AlterField(
            "personamemberchunk",
            "packed_pks",
            models.BinaryField(help_text="Sorted customer primary keys, as little-endian int64."),
        ),
        migrations.AlterField(
            "saleshistory", "revision", models.BigIntegerField(help_text="The dataset revision that was aggregated.")
        ),
        migrations.AlterField(
            "saleshistory", "days", models.BinaryField(help_text="The shop's totals, as `sales.DAILY_SALES_DTYPE`.")
        ),
        migrations.AlterField(
            "productsales", "packed_days", models.BinaryField(help_text="An array of `sales.DAILY_SALES_DTYPE`.")
        ),
        migrations.AddIndex(
            "personamemberchunk",
            models.Index(fields=["client", "min_customer_pk", "max_customer_pk"], name="member_chunks_by_customer"),
        ),
        migrations.AddIndex(
            "productsales",
            models.Index(fields=["history", "min_product_pk", "max_product_pk"], name="product_sales_by_product"),
        ),
    ]

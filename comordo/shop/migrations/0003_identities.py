from typing import Any

import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models

# SQLite adds these columns by copying the table, which forgets the keys of deleted rows. Stored lists and results
# refer to customers by key, so none may be used again.
sequences: dict[str, int] = {}


def read_sequences(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "sqlite":
        with schema_editor.connection.cursor() as cursor:
            cursor.execute("SELECT name, seq FROM sqlite_sequence WHERE name GLOB 'shop_*'")
            sequences.update(cursor.fetchall())


def restore_sequences(apps: Any, schema_editor: Any) -> None:
    while sequences:
        table, last_key = sequences.popitem()
        schema_editor.execute("UPDATE sqlite_sequence SET seq = MAX(seq, %s) WHERE name = %s", [last_key, table])


class Migration(migrations.Migration):
    dependencies = [
        ("clients", "0002_settings_history"),
        ("shop", "0002_product_price_changes"),
    ]

    operations = [
        migrations.RunPython(read_sequences, restore_sequences),
        migrations.RemoveIndex("interaction", "interactions_by_alias"),
        migrations.RemoveIndex("interaction", "interactions_echoing"),
        migrations.RemoveIndex("customerattributes", "attributes_by_alias"),
        migrations.RenameField("interaction", "alias", "identity_id"),
        migrations.RenameField("order", "alias", "identity_id"),
        migrations.AlterField("customerattributes", "alias", models.BigIntegerField()),
        migrations.RenameField("customerattributes", "alias", "identity_id"),
        migrations.CreateModel(
            name="CustomerIdentity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")),
                ("id_alias", models.BigIntegerField(null=True)),
                ("email_alias", models.BigIntegerField(null=True)),
                ("phone_alias", models.BigIntegerField(null=True)),
                ("visitor_alias", models.BigIntegerField(null=True)),
                (
                    "first_seen",
                    models.BigIntegerField(help_text="The time of its earliest event when the row was written."),
                ),
            ],
            options={
                "verbose_name_plural": "customer identities",
                "default_related_name": "customer_identities",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddField(
            model_name="customer",
            name="is_visitor",
            field=models.BooleanField(db_default=False, help_text="It has no alias but a visitor id."),
        ),
        migrations.AddField(
            model_name="customeralias",
            name="is_primary",
            field=models.BooleanField(db_default=False, help_text="Its customer is named after it."),
        ),
        migrations.AddField(
            model_name="customeralias",
            name="last_public_event",
            field=models.BigIntegerField(help_text="Set while only the public key has reported it.", null=True),
        ),
        migrations.AddField(
            model_name="erased",
            name="event_times",
            field=models.JSONField(help_text="An order's times, or those of an alias's latest events.", null=True),
        ),
        migrations.AddField(
            model_name="erased",
            name="had_shop_id",
            field=models.BooleanField(db_default=False, help_text="The customer had an id besides this alias."),
        ),
        migrations.AddField(
            model_name="import",
            name="file_digests",
            field=models.JSONField(default=list, help_text="Of its files whose sales nothing else identifies."),
        ),
        migrations.AddField(
            model_name="interaction",
            name="has_inherited_price",
            field=models.BooleanField(
                help_text="A return's price follows from its purchase, and `list_price` has the stated one.", null=True
            ),
        ),
        migrations.AddField(
            model_name="interaction",
            name="is_analytics",
            field=models.BooleanField(help_text="Set on a purchase or return that a browser reported.", null=True),
        ),
        migrations.AddField(
            model_name="interaction",
            name="list_price",
            field=models.FloatField(help_text="The unit price that shoppers saw, if it differs.", null=True),
        ),
        migrations.AddField(
            model_name="interaction",
            name="stated_identity_id",
            field=models.BigIntegerField(help_text="A return's own, if its purchase has another.", null=True),
        ),
        migrations.AddField(
            model_name="ledger",
            name="last_gross_import",
            field=models.BigIntegerField(default=0, help_text="Imports up to this one stored gross amounts."),
        ),
        migrations.AddField(
            model_name="ledger",
            name="public_event_count",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="ledger",
            name="public_event_day",
            field=models.IntegerField(default=0, help_text="The UTC day of `public_event_count`, since 1970."),
        ),
        migrations.AddField(
            model_name="order",
            name="evidence",
            field=models.SmallIntegerField(
                choices=[(0, "None"), (1, "Analytics"), (2, "Received"), (3, "Stated")], db_default=0
            ),
        ),
        migrations.AddField(
            model_name="order",
            name="merged_key",
            field=models.BigIntegerField(help_text="The first row of an order that proved to be this one.", null=True),
        ),
        migrations.AddField(
            model_name="order",
            name="time",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.AlterField(
            model_name="customeralias",
            name="kind",
            field=models.SmallIntegerField(
                choices=[(0, "Id"), (1, "E-mail"), (2, "Visitor"), (3, "Phone"), (9, "Erased")]
            ),
        ),
        migrations.AlterField(
            model_name="interaction",
            name="identity_id",
            field=models.BigIntegerField(help_text="0 for a guest. A return has the identity of its purchase."),
        ),
        migrations.AlterField(
            model_name="interaction",
            name="price",
            field=models.FloatField(help_text="The revenue per unit.", null=True),
        ),
        migrations.AlterField(
            model_name="interaction",
            name="until",
            field=models.BigIntegerField(
                help_text="The import that replaced or cancelled it; 0 if it is a removal.", null=True
            ),
        ),
        migrations.AddIndex(
            model_name="customeralias",
            index=models.Index(
                condition=models.Q(("is_primary", True), ("last_public_event__isnull", False)),
                fields=["last_public_event"],
                name="expiring_visitors",
            ),
        ),
        migrations.AddIndex(
            model_name="customerattributes",
            index=models.Index(fields=["identity_id"], name="attributes_by_identity"),
        ),
        migrations.AddIndex(
            model_name="interaction",
            index=models.Index(fields=["client", "identity_id", "basket", "time"], name="interactions_by_identity"),
        ),
        migrations.AddIndex(
            model_name="interaction",
            index=models.Index(
                condition=models.Q(("type", 4)), fields=["client", "identity_id", "basket"], name="returns_by_identity"
            ),
        ),
        migrations.AddIndex(
            model_name="interaction",
            index=models.Index(
                condition=models.Q(("recommendation_id__isnull", False)),
                fields=["client", "time", "identity_id"],
                name="interactions_echoing",
            ),
        ),
        migrations.AddField(
            model_name="customeridentity",
            name="client",
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
        ),
        migrations.AddField(
            model_name="customeridentity",
            name="customer",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="identities",
                to="shop.customer",
            ),
        ),
        migrations.AddIndex(
            model_name="customeridentity",
            index=models.Index(fields=["customer"], name="identities_by_customer"),
        ),
        migrations.AddIndex(
            model_name="customeridentity",
            index=models.Index(
                condition=models.Q(("id_alias__isnull", False)), fields=["id_alias"], name="identities_by_id_alias"
            ),
        ),
        migrations.AddIndex(
            model_name="customeridentity",
            index=models.Index(
                condition=models.Q(("email_alias__isnull", False)),
                fields=["email_alias"],
                name="identities_by_email_alias",
            ),
        ),
        migrations.AddIndex(
            model_name="customeridentity",
            index=models.Index(
                condition=models.Q(("phone_alias__isnull", False)),
                fields=["phone_alias"],
                name="identities_by_phone_alias",
            ),
        ),
        migrations.AddIndex(
            model_name="customeridentity",
            index=models.Index(
                condition=models.Q(("visitor_alias__isnull", False)),
                fields=["visitor_alias"],
                name="identities_by_visitor_alias",
            ),
        ),
        migrations.RunPython(restore_sequences, read_sequences),
    ]

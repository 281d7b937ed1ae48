import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clients", "0002_settings_history"),
        ("results", "0003_label_currencies"),
    ]

    operations = [
        migrations.CreateModel(
            name="ListClaim",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("list_digest", models.CharField(max_length=24)),
                (
                    "subject",
                    models.CharField(
                        help_text="`visitor`, `customer`, or `click:` and a product's key.", max_length=32
                    ),
                ),
                (
                    "owner",
                    models.CharField(
                        blank=True, help_text="A digest of the identifier; empty for a guest.", max_length=24
                    ),
                ),
                ("day", models.DateField()),
                (
                    "client",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
                ),
            ],
            options={
                "default_related_name": "list_claims",
                "indexes": [models.Index(fields=["client", "day"], name="list_claims_by_day")],
                "constraints": [
                    models.UniqueConstraint(fields=("client", "list_digest", "subject"), name="unique_list_claim")
                ],
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
    ]

"""Rename the candidate cache and the shop-wide serving settings, with their columns and related names."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("serving", "0001_initial")]

    operations = [
        migrations.RenameModel("Policy", "ServingSettings"),
        migrations.RenameField("ServingSettings", "wording", "reason_templates"),
        migrations.AlterModelOptions("ServingSettings", {"verbose_name_plural": "serving settings"}),
        migrations.AlterField(
            "ServingSettings",
            "client",
            models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="serving_settings", to="clients.client"
            ),
        ),
        migrations.AlterField(
            "ServingSettings",
            "reason_templates",
            models.JSONField(default=dict, help_text="Overrides of the default templates, by reason."),
        ),
        migrations.RemoveConstraint("Recommendation", "one_list_per_subject"),
        migrations.RenameModel("Recommendation", "CandidateCacheEntry"),
        migrations.RenameField("CandidateCacheEntry", "subject", "entity_key"),
        migrations.RenameField("CandidateCacheEntry", "bought", "consumed_items"),
        migrations.AlterModelOptions(
            "CandidateCacheEntry",
            {"default_related_name": "candidate_cache_entries", "verbose_name_plural": "candidate cache entries"},
        ),
        migrations.AddConstraint(
            "CandidateCacheEntry",
            models.UniqueConstraint(fields=("version", "scope", "entity_key"), name="one_cache_entry_per_entity"),
        ),
    ]

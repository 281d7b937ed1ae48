"""Renames stored names of the training app."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("training", "0001_initial")]

    operations = [
        migrations.RenameField("tuningrun", "facts", "data_summary"),
        migrations.RenameField("tuningrun", "rows", "measurements"),
        migrations.RenameField("parameterset", "tuned_on", "data_signature"),
        migrations.RenameField("modelversion", "fault", "validation_error"),
        migrations.RenameField("modelversion", "objection", "regression_reason"),
        migrations.RenameField("modelversion", "inputs", "input_fingerprint"),
        migrations.AlterField(
            "tuningrun", "options", models.JSONField(blank=True, default=dict, help_text="A serialized StudyConfig.")
        ),
        migrations.AlterField(
            "tuningrun",
            "measurements",
            models.JSONField(blank=True, default=list, help_text="Serialized Measurements."),
        ),
        migrations.AlterField(
            "parameterset",
            "values",
            models.JSONField(help_text="A serialized AlgorithmConfig, or a TrainingPlan if `task` is empty."),
        ),
        migrations.AlterField("modelversion", "plan", models.JSONField(help_text="A serialized TrainingPlan.")),
        migrations.AlterField("modelversion", "assessment", models.JSONField(help_text="A serialized Assessment.")),
    ]

from django.db import migrations, models

import comordo.clients.validators


class Migration(migrations.Migration):
    dependencies = [
        ("clients", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="client",
            name="original_currency",
            field=models.CharField(
                blank=True,
                editable=False,
                help_text="The first currency. Empty until `currency` changes.",
                max_length=3,
            ),
        ),
        migrations.AddField(
            model_name="client",
            name="time_zone_history",
            field=models.JSONField(
                blank=True,
                default=list,
                editable=False,
                help_text="Earlier time zones, oldest first. Each has `time_zone` and `ended_at` (ISO 8601).",
            ),
        ),
        migrations.AlterField(
            model_name="client",
            name="currency",
            field=models.CharField(
                blank=True,
                help_text="A code such as SEK, for prices that come without one.",
                max_length=3,
                validators=[comordo.clients.validators.validate_currency],
            ),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("shop", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="product",
            name="price_changes",
            field=models.JSONField(db_default=[], help_text="The scheduled starts and ends of sales."),
        ),
        migrations.AlterField(
            model_name="product",
            name="price",
            field=models.FloatField(help_text="The lowest available price, before `price_changes`.", null=True),
        ),
    ]

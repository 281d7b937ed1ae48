from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clients", "0002_settings_history"),
        ("results", "0001_initial"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="daytally",
            name="one_tally_per_day",
        ),
        migrations.RemoveConstraint(
            model_name="producttally",
            name="one_tally_per_product",
        ),
        migrations.AddField(
            model_name="daytally",
            name="currency",
            field=models.TextField(blank=True, default="", help_text="Empty for the client's default currency."),
        ),
        migrations.AddField(
            model_name="daytally",
            name="priced",
            field=models.BigIntegerField(default=0, help_text="Credited purchases with a price in `currency`."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="currency",
            field=models.TextField(blank=True, default="", help_text="Of its revenue. Empty for the client's default."),
        ),
        migrations.AddField(
            model_name="producttally",
            name="currency",
            field=models.TextField(blank=True, default="", help_text="Empty for the client's default currency."),
        ),
        migrations.AddField(
            model_name="producttally",
            name="priced",
            field=models.BigIntegerField(default=0, help_text="Credited purchases with a price in `currency`."),
        ),
        migrations.AlterField(
            model_name="daytally",
            name="unpriced",
            field=models.BigIntegerField(default=0, help_text="Credited purchases with no price."),
        ),
        migrations.AlterField(
            model_name="producttally",
            name="unpriced",
            field=models.BigIntegerField(default=0, help_text="Credited purchases with no price."),
        ),
        migrations.AddConstraint(
            model_name="daytally",
            constraint=models.UniqueConstraint(
                fields=("client", "day", "placement", "currency"), name="one_tally_per_day"
            ),
        ),
        migrations.AddConstraint(
            model_name="producttally",
            constraint=models.UniqueConstraint(
                fields=("client", "day", "product", "placement", "currency"), name="one_tally_per_product"
            ),
        ),
    ]

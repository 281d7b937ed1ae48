from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("shop", "0004_separate_customers")]

    operations = [migrations.DeleteModel("CustomerLink")]
